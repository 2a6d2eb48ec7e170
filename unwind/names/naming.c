#include "unwind/names/naming.h"

#include <inttypes.h>

#include "proc/base/text.h"
#include "unwind/generated/tables.h"
#include "unwind/names/demangle.h"
#include "unwind/names/julia.h"

struct naming {
    struct debug_tables tables;
    struct map known;     /* a site's key to a position in `frames`, plus one */
    frame_list frames;    /* each site's frames, and then NULL */
    struct map stand_ins; /* by a site's key */
    unsigned faults;
};

/* One of a module's own addresses. */
struct site {
    struct module *module;
    uint64_t address;
    bool is_interpreter;
};

/* Never freed, since the caller knows a provisional stack by the addresses of its frames. */
struct stand_in {
    struct frame frame;
    struct site site;
    frame_list named; /* once the module is closed */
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

static void note_work(struct namer *namer, struct module *module)
{
    namer->module_cache->work.module = module;
    namer->module_cache->work.stage = module ? WORK_NAMING : WORK_OTHER;
}

static bool may_read_symbols(const struct module *module)
{
    return !module->has_changed && module->naming->faults < 2;
}

static bool has_symbols_now(struct module *module)
{
    struct naming *naming = naming_of(module);
    if (naming->faults)
        return naming->tables.has_symbols && may_read_symbols(module);
    return may_read_symbols(module) && loader_symbols_now(&naming->tables);
}

const char *naming_symbol(struct namer *namer, struct module *module, uint64_t address)
{
    note_work(namer, module);
    bool has_symbols = has_symbols_now(module);
    note_work(namer, NULL);
    return has_symbols ? symbols_at(&module->naming->tables.symbols, address, 0) : NULL;
}

static char *readable_name(const struct module *module, const char *symbol)
{
    AUTO_FREE char *in_julia = julia_name(symbol);
    bool is_julias = in_julia && module_symbol(module, "jl_image_pointers", &(uint64_t){0});
    return is_julias ? text_copy(in_julia) : demangle(symbol);
}

static const struct frame *frame_at(struct frame_pool *pool, struct site site,
                                    struct source_place place, bool inlined)
{
    const struct module *module = site.module;
    const struct debug_tables *tables = &module->naming->tables;
    uint64_t start = module->has_changed ? 0 : module_function_start(module, site.address);
    const char *symbol = !inlined && tables->has_symbols && may_read_symbols(module)
                             ? symbols_at(&tables->symbols, site.address, start)
                             : NULL;
    const char *name = symbol ? symbol : place.function;
    AUTO_FREE char *readable =
        name ? readable_name(module, name)
             : text_format("%s+0x%" PRIx64, module->name, start ? start : site.address);
    bool is_relative =
        place.file && *place.file != '/' && place.directory && *place.directory == '/';
    AUTO_FREE char *whole = is_relative ? text_format("%s/%s", place.directory, place.file) : NULL;
    enum frame_kind kind = FRAME_NATIVE;
    if (site.is_interpreter)
        kind = FRAME_INTERPRETER;
    else if (inlined)
        kind = FRAME_INLINED;
    return frames_intern(pool, (struct frame){readable, module->name, whole ? whole : place.file,
                                              place.line, 0, kind, .path = module->path});
}

static void describe(struct frame_pool *pool, struct site site, bool with_lines, frame_list *out)
{
    source_places places = {0};
    if (with_lines)
        scopes_at(&site.module->naming->tables.scopes, site.address, &places);
    else
        array_extend(&places, 1);
    array_each (place, &places) {
        const struct frame *frame = frame_at(pool, site, *place, place != array_last(&places));
        *array_push(out) = frame;
    }
    array_free(&places);
}

/* The file is looked at afterwards, since it can be overwritten at any moment. */
static void describe_checked(struct namer *namer, struct site site, bool with_lines,
                             frame_list *out)
{
    size_t before = out->count;
    if (module_is_intact(site.module))
        describe(namer->pool, site, with_lines, out);
    if (module_is_intact(site.module))
        return;
    out->count = before;
    describe(namer->pool, site, false, out);
    module_cache_note_changed(namer->module_cache, site.module);
}

static void remember(struct site site, const frame_list *frames, size_t from)
{
    struct naming *naming = site.module->naming;
    size_t position = naming->frames.count;
    array_extend(&naming->frames, position + frames->count - from + 1);
    memcpy(naming->frames.items + position, frames->items + from,
           (frames->count - from) * sizeof(const struct frame *));
    map_set_number(&naming->known, key_of(site), position + 1);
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

static void append_new_site(struct namer *namer, struct site site, frame_list *out)
{
    struct module *module = site.module;
    /* The interpreter's frames are seldom shown, so its large debug information is left unread. */
    bool needs_no_load = module->has_changed || module->naming->faults ||
                         (site.is_interpreter && has_symbols_now(module));
    enum load_state state =
        needs_no_load ? LOAD_DONE : loader_poll(&namer->loader, &module->naming->tables);
    if (state == LOAD_PENDING) {
        const struct frame *stand_in = stand_in_for(site);
        *array_push(out) = stand_in;
        return;
    }
    size_t before = out->count;
    describe_checked(namer, site, state == LOAD_DONE && !needs_no_load && !site.is_interpreter,
                     out);
    if (state == LOAD_DONE)
        remember(site, out, before);
    else if (state == LOAD_OVERDUE)
        namer->overdue = names_keep(&namer->pool->texts, module->name);
    else if (!module->has_changed)
        namer->failed = names_keep(&namer->pool->texts, module->name);
}

static void append_site(struct namer *namer, struct site site, frame_list *out)
{
    struct naming *naming = naming_of(site.module);
    size_t position = map_number(&naming->known, key_of(site));
    if (position) {
        for (size_t i = position - 1; naming->frames.items[i]; i++)
            *array_push(out) = naming->frames.items[i];
        return;
    }
    note_work(namer, site.module);
    append_new_site(namer, site, out);
    note_work(namer, NULL);
}

static const struct frame *without_module(struct frame_pool *pool,
                                          const struct native_frame *native)
{
    const struct mapping *mapping = native->mapping;
    if (mapping_is_generated(mapping))
        return code_tables_unnamed(native, pool);
    const char *name = text_basename(mapping->path);
    AUTO_FREE char *function =
        text_format("%s+0x%" PRIx64, name, native->address - mapping->file_start);
    return frames_intern(pool, (struct frame){.function = function, .module = name});
}

static bool append_from_table(struct namer *namer, const struct native_frame *native,
                              frame_list *out)
{
    size_t before = out->count;
    struct code_query query = {native->space, native->mapping, native->address, native->time_s};
    native->table->reader->name(native->table->state, &query, namer->pool, out);
    return out->count > before;
}

void naming_append(struct namer *namer, const struct native_frame *native, bool is_interpreter,
                   frame_list *out)
{
    struct site site = {native->mapping->module, native->address - native->mapping->bias,
                        is_interpreter};
    if (native->table && append_from_table(namer, native, out))
        return;
    if (!site.module)
        *array_push(out) = without_module(namer->pool, native);
    else if (native->is_signal_return)
        *array_push(out) = frames_marker(namer->pool, "[signal]");
    else
        append_site(namer, site, out);
}

void naming_append_again(struct namer *namer, const struct frame *stand_in, frame_list *out)
{
    const struct stand_in *whole = (const struct stand_in *)stand_in;
    if (whole->site.module)
        append_site(namer, whole->site, out);
    else
        array_each (frame, &whole->named)
            *array_push(out) = *frame;
}

void naming_blame(struct module *module)
{
    naming_of(module)->faults++;
}

bool naming_is_busy(const struct module *module)
{
    const struct debug_tables *tables = module->naming ? &module->naming->tables : NULL;
    return tables && tables->wanted_s && !tables->is_over;
}

bool naming_close(struct namer *namer, struct module *module)
{
    struct naming *naming = module->naming;
    if (!naming)
        return true;
    for (size_t i = 0; i < naming->stand_ins.capacity; i++) {
        struct stand_in *stand_in = naming->stand_ins.slots[i].value.pointer;
        if (stand_in && stand_in->site.module) {
            stand_in->named.count = 0;
            append_site(namer, stand_in->site, &stand_in->named);
            stand_in->site.module = NULL;
        }
    }
    bool has_faulted = naming->faults || (naming->tables.is_over && !naming->tables.has_scopes);
    module->naming = NULL;
    loader_discard(&namer->loader, &naming->tables);
    map_deinit(&naming->stand_ins);
    map_deinit(&naming->known);
    array_free(&naming->frames);
    free(naming);
    /* A truncated file stops libdw as it reads, which leaves its own data sound. */
    return !has_faulted || module->has_changed;
}
