#include "unwind/names/naming.h"

#include <inttypes.h>

#include "proc/base/text.h"
#include "unwind/names/demangle.h"

struct naming {
    struct debug_tables tables;
    struct map known;     /* a site's key to a position in `frames`, plus one */
    frame_list frames;    /* each site's frames, and then NULL */
    struct map stand_ins; /* by a site's key */
};

/* One of a module's own addresses. */
struct site {
    struct module *module;
    uint64_t address;
    bool is_interpreter;
};

struct stand_in {
    struct frame frame;
    struct site site;
};

static uint64_t key_of(struct site site)
{
    return site.address << 1 | site.is_interpreter;
}

static struct naming *naming_of(struct module *module)
{
    if (!module->naming) {
        module->naming = allocate(1, sizeof *module->naming);
        module->naming->tables.source = module->symbols_source;
    }
    return module->naming;
}

const char *naming_symbol(struct module *module, uint64_t address)
{
    struct debug_tables *tables = &naming_of(module)->tables;
    return loader_symbols_now(tables) ? symbols_at(&tables->symbols, address, 0) : NULL;
}

static const struct frame *frame_at(struct frame_pool *pool, struct site site,
                                    struct source_place place, bool inlined)
{
    const struct module *module = site.module;
    const struct debug_tables *tables = &module->naming->tables;
    uint64_t start = module_function_start(module, site.address);
    const char *symbol =
        !inlined && tables->has_symbols ? symbols_at(&tables->symbols, site.address, start) : NULL;
    const char *name = symbol ? symbol : place.function;
    AUTO_FREE char *readable =
        name ? demangle(name)
             : text_format("%s+0x%" PRIx64, module->name, start ? start : site.address);
    enum frame_kind kind = FRAME_NATIVE;
    if (site.is_interpreter)
        kind = FRAME_INTERPRETER;
    else if (inlined)
        kind = FRAME_INLINED;
    return frames_intern(pool,
                         (struct frame){readable, module->name, place.file, place.line, 0, kind});
}

/* Returns the position of the site's frames, plus one. */
static size_t describe(struct frame_pool *pool, struct site site)
{
    struct naming *naming = site.module->naming;
    size_t position = naming->frames.count + 1;
    source_places places = {0};
    if (site.is_interpreter)
        array_extend(&places, 1);
    else
        scopes_at(&naming->tables.scopes, site.address, &places);
    array_each (place, &places)
        *array_push(&naming->frames) = frame_at(pool, site, *place, place != array_last(&places));
    *array_push(&naming->frames) = NULL;
    array_free(&places);
    map_set_number(&naming->known, key_of(site), position);
    return position;
}

static const struct frame *stand_in_for(struct site site)
{
    struct map *stand_ins = &site.module->naming->stand_ins;
    struct stand_in *stand_in = map_pointer(stand_ins, key_of(site));
    if (!stand_in) {
        stand_in = allocate(1, sizeof *stand_in);
        stand_in->site = site;
        map_set_pointer(stand_ins, key_of(site), stand_in);
    }
    return &stand_in->frame;
}

static void append_site(struct namer *namer, struct site site, frame_list *out)
{
    struct naming *naming = naming_of(site.module);
    size_t position = map_number(&naming->known, key_of(site));
    /* The interpreter's frames are seldom shown, so its large debug information is left unread. */
    bool is_ready = position || (site.is_interpreter && loader_symbols_now(&naming->tables));
    enum load_state state = is_ready ? LOAD_DONE : loader_poll(&namer->loader, &naming->tables);
    if (state == LOAD_PENDING) {
        *array_push(out) = stand_in_for(site);
    } else if (state != LOAD_DONE) {
        if (state == LOAD_OVERDUE)
            namer->overdue = site.module->name;
        else
            namer->failed = site.module->name;
        *array_push(out) = frame_at(namer->pool, site, (struct source_place){0}, false);
    } else {
        position = position ? position : describe(namer->pool, site);
        for (size_t i = position - 1; naming->frames.items[i]; i++)
            *array_push(out) = naming->frames.items[i];
    }
}

static const struct frame *without_module(struct frame_pool *pool,
                                          const struct native_frame *native)
{
    const struct mapping *mapping = native->mapping;
    if (!*mapping->path)
        return frames_marker(pool, "[generated code]");
    const char *name = text_basename(mapping->path);
    AUTO_FREE char *function =
        text_format("%s+0x%" PRIx64, name, native->address - mapping->file_start);
    return frames_intern(pool, (struct frame){.function = function, .module = name});
}

void naming_append(struct namer *namer, const struct native_frame *native, bool is_interpreter,
                   frame_list *out)
{
    struct site site = {native->mapping->module, native->address - native->mapping->bias,
                        is_interpreter};
    if (!site.module)
        *array_push(out) = without_module(namer->pool, native);
    else if (native->is_signal_return)
        *array_push(out) = frames_marker(namer->pool, "[signal]");
    else
        append_site(namer, site, out);
}

void naming_append_again(struct namer *namer, const struct frame *stand_in, frame_list *out)
{
    append_site(namer, ((const struct stand_in *)stand_in)->site, out);
}
