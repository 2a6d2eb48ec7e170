#include "unwind/generated/gdb_list.h"

#include "proc/base/clock.h"
#include "proc/base/text.h"
#include "unwind/generated/elf_image.h"
#include "unwind/generated/gdb_object.h"
#include "unwind/generated/labels.h"

#define HEAD_SYMBOL "__jit_debug_descriptor"

enum {
    KNOWN_VERSION = 1,
    ENTRY_LIMIT = 100000,
    OBJECT_LIMIT_MIB = 64,
    TURN_BYTES = 16 << 20, /* loaded for one stack */
    END_BYTES = 2048,
    FAILURE_LIMIT = 8,
};

/* These two are the job's. */
struct list_head {
    uint32_t version, action;
    uint64_t changed_entry, first_entry;
};

struct list_entry {
    uint64_t next, previous, address, bytes;
};

struct listed_object {
    uint64_t entry_address, address, bytes;
    uint64_t fingerprint;
    struct gdb_object *object; /* NULL if it is of no use */
    bool is_loaded;
};
typedef ARRAY(struct listed_object) listed_objects;

struct list {
    uint64_t address;
    struct list_head head;
    listed_objects objects; /* in the list's order, which with LLVM is newest first */
    bool is_current;        /* they are all that `head` leads to */
    unsigned failures;      /* to follow it, in a row */
};

struct gdb_lists {
    struct code_process *process;
    ARRAY(struct list) lists;
    struct map searched; /* the starts of mappings */
    const struct address_space *searched_space;
    unsigned searched_changes;
    double whole_s; /* all that was listed by then has been read */
    unsigned long last_call;
    bool is_behind, is_abandoned, has_unloaded;
    struct gdb_functions functions;
};

static void *open_lists(struct code_process *process)
{
    struct gdb_lists *all = allocate(1, sizeof *all);
    all->process = process;
    return all;
}

static void unload(struct gdb_lists *all, listed_objects *objects)
{
    array_each (listed, objects) {
        all->has_unloaded |= listed->is_loaded;
        if (listed->object)
            gdb_object_unload(listed->object, &all->functions);
    }
    array_free(objects);
}

static void abandon(struct gdb_lists *all)
{
    array_each (list, &all->lists)
        unload(all, &list->objects);
    code_index_clear(&all->functions.index, 0);
    all->is_abandoned = true;
}

static void close_lists(void *table)
{
    struct gdb_lists *all = table;
    abandon(all);
    numba_loops_deinit(&all->functions.loops);
    array_free(&all->lists);
    map_deinit(&all->searched);
    free(all);
}

static void abandon_huge(struct gdb_lists *all)
{
    code_process_warn(all->process, "huge list",
                      "a program's list of code for debuggers is over the limit of %d objects, or "
                      "%d MiB of names",
                      ENTRY_LIMIT, INDEX_LIMIT_MIB);
    abandon(all);
}

static void abandon_damaged(struct gdb_lists *all)
{
    code_process_warn(
        all->process, "damaged list",
        "a program's list of code for debuggers is damaged, or of an unknown version");
    abandon(all);
}

void gdb_list_add(void *table, uint64_t address)
{
    struct gdb_lists *all = table;
    array_each (list, &all->lists)
        if (list->address == address)
            return;
    *array_push(&all->lists) = (struct list){address};
}

/* Opening every library would cost too much. */
static bool may_compile(const struct mapping *mapping)
{
    const char *name = text_basename(mapping->path);
    return mapping->is_program || strcasestr(name, "llvm") || strcasestr(name, "jit") ||
           text_after(name, "libjulia");
}

static uint64_t head_in(const struct module *module)
{
    struct elf_image image;
    uint64_t address = module_symbol(module, HEAD_SYMBOL, NULL);
    if (!address && elf_image_init(&image, module->image, module->image_size))
        address = elf_image_variable(&image, HEAD_SYMBOL, sizeof(struct list_head));
    return address;
}

static void look_for_lists(struct gdb_lists *all, struct address_space *space)
{
    if (space == all->searched_space && space->changes == all->searched_changes)
        return;
    all->searched_space = space;
    all->searched_changes = space->changes;
    bool has_numba = false;
    array_each (mapping, &space->mappings) {
        if (map_number(&all->searched, mapping->start) || !may_compile(mapping))
            continue;
        map_set_number(&all->searched, mapping->start, 1);
        const struct module *module = address_space_find(space, mapping->start)->module;
        uint64_t address = module ? head_in(module) : 0;
        if (address)
            gdb_list_add(all, address + mapping->bias);
        has_numba |= module && text_after(module->name, "libllvmlite");
    }
    if (has_numba && !all->lists.count)
        code_process_warn(all->process, "no list",
                          "numba's libllvmlite has been stripped of the symbol " HEAD_SYMBOL);
}

/* Tells an object from a later one in the same memory. Names and addresses lie near its ends. */
static uint64_t fingerprint_of(const struct gdb_lists *all, const struct listed_object *listed)
{
    unsigned char ends[2 * END_BYTES];
    size_t length = listed->bytes < END_BYTES ? listed->bytes : END_BYTES;
    bool is_read = code_process_read(all->process, listed->address, ends, length) &&
                   code_process_read(all->process, listed->address + listed->bytes - length,
                                     ends + length, length);
    return is_read ? hash_bytes(ends, 2 * length) : 0;
}

/* False if it is damaged, or changes meanwhile. It stops just past the limit. */
static bool read_entries(const struct gdb_lists *all, uint64_t first, listed_objects *out)
{
    struct list_entry entry;
    for (uint64_t at = first, previous = 0; at && out->count <= ENTRY_LIMIT;
         previous = at, at = entry.next) {
        if (!code_process_read(all->process, at, &entry, sizeof entry) ||
            entry.previous != previous)
            return false;
        *array_push(out) = (struct listed_object){at, entry.address, entry.bytes};
    }
    return true;
}

/* Moves over what is loaded and unchanged. Whatever follows one such object is as old. */
static void carry_over(const struct gdb_lists *all, listed_objects *before, listed_objects *now)
{
    struct map by_entry = {0};
    array_each (old, before)
        map_set_pointer(&by_entry, old->entry_address, old);
    bool is_past_new = false;
    array_each (listed, now) {
        struct listed_object *old = map_pointer(&by_entry, listed->entry_address);
        if (!old || !old->is_loaded || old->address != listed->address ||
            old->bytes != listed->bytes ||
            (!is_past_new && old->fingerprint != fingerprint_of(all, listed)))
            continue;
        is_past_new = true;
        *listed = *old;
        *old = (struct listed_object){0};
    }
    map_deinit(&by_entry);
}

static void load(struct gdb_lists *all, struct listed_object *listed)
{
    listed->is_loaded = true;
    listed->fingerprint = fingerprint_of(all, listed);
    if (listed->bytes <= OBJECT_LIMIT_MIB << 20)
        listed->object =
            gdb_object_load(all->process, listed->address, listed->bytes, &all->functions);
    if (!listed->object && listed->fingerprint &&
        listed->fingerprint == fingerprint_of(all, listed))
        code_process_warn(all->process, "damaged object",
                          "a program lists code for debuggers that is damaged, or over the limit "
                          "of %d MiB an object",
                          OBJECT_LIMIT_MIB);
}

/* Oldest first. Returns whether that was all. */
static bool load_new(struct gdb_lists *all, listed_objects *objects)
{
    uint64_t loaded_bytes = 0;
    for (size_t i = objects->count; i-- > 0;) {
        struct listed_object *listed = &objects->items[i];
        if (listed->is_loaded)
            continue;
        if (loaded_bytes > TURN_BYTES || code_index_is_full(&all->functions.index))
            return false;
        load(all, listed);
        loaded_bytes += END_BYTES + (listed->bytes <= OBJECT_LIMIT_MIB << 20 ? listed->bytes : 0);
    }
    return true;
}

static bool has_head(const struct gdb_lists *all, const struct list *list,
                     const struct list_head *head)
{
    struct list_head now;
    return code_process_read(all->process, list->address, &now, sizeof now) &&
           memcmp(&now, head, sizeof now) == 0;
}

/* An entry that is removed and added again leaves the head as it was. */
static bool is_unchanged(const struct gdb_lists *all, const struct list *list,
                         const struct list_head *head)
{
    const struct listed_object *first = list->objects.count ? list->objects.items : NULL;
    struct list_entry entry;
    if (memcmp(head, &list->head, sizeof *head) != 0)
        return false;
    if (!first)
        return true;
    return code_process_read(all->process, first->entry_address, &entry, sizeof entry) &&
           entry.address == first->address && entry.bytes == first->bytes &&
           first->fingerprint == fingerprint_of(all, first);
}

static void update(struct gdb_lists *all, struct list *list)
{
    struct list_head head;
    if (!code_process_read(all->process, list->address, &head, sizeof head)) {
        /* The process has gone. Its last samples get the names that it had, if it never took any
         * back. */
        list->is_current &= !all->has_unloaded;
        return;
    }
    if (list->is_current && is_unchanged(all, list, &head))
        return;
    listed_objects now = {0};
    bool is_whole = head.version == KNOWN_VERSION && read_entries(all, head.first_entry, &now);
    if (is_whole && now.count <= ENTRY_LIMIT) {
        carry_over(all, &list->objects, &now);
        unload(all, &list->objects);
        list->objects = now;
        list->head = head;
        list->failures = 0;
        list->is_current = load_new(all, &list->objects);
        return;
    }
    array_free(&now);
    list->is_current = false;
    if (is_whole)
        abandon_huge(all);
    else if (++list->failures >= FAILURE_LIMIT && has_head(all, list, &head))
        abandon_damaged(all);
}

static void catch_up(struct gdb_lists *all, const struct code_query *query)
{
    unsigned long call = all->process->module_cache->call;
    if (all->is_abandoned || all->whole_s >= query->time_s || all->last_call == call)
        return;
    double now_s = clock_now();
    all->last_call = call;
    look_for_lists(all, query->space);
    all->is_behind = false;
    array_each (list, &all->lists) {
        if (!all->is_abandoned)
            update(all, list);
        all->is_behind |= !list->is_current && list->objects.count;
    }
    if (code_index_is_full(&all->functions.index))
        abandon_huge(all);
    if (!all->is_behind)
        all->whole_s = now_s;
}

static bool find(void *table, const struct code_query *query, struct found_code *out)
{
    struct gdb_lists *all = table;
    if (query->mapping->module)
        return false;
    catch_up(all, query);
    struct indexed_function *function =
        all->is_behind ? NULL
                       : code_index_find(&all->functions.index, query->address, query->time_s);
    if (!function)
        return false;
    *out = (struct found_code){function->start, function->end, .function = function,
                               .is_hidden = query->callee &&
                                            numba_wraps(function->name, query->callee->name)};
    if (gdb_object_rules(function, &out->rules))
        out->step = STEP_BY_RULES;
    return true;
}

static const struct frame *frame_for(const struct gdb_lists *all, struct source_place place,
                                     bool is_inlined, struct frame_pool *pool)
{
    bool is_relative =
        place.file && *place.file != '/' && place.directory && *place.directory == '/';
    AUTO_FREE char *whole = is_relative ? text_format("%s/%s", place.directory, place.file) : NULL;
    const char *symbol = place.function ? place.function : "?", *file = whole ? whole : place.file;
    const struct frame *named = numba_frame(&all->functions.loops, symbol, file, place.line, pool);
    struct frame frame = named ? *named : *label_frame(pool, symbol, file, place.line);
    if (is_inlined)
        frame.kind = FRAME_INLINED;
    return frames_intern(pool, frame);
}

static void name(void *table, const struct code_query *query, struct frame_pool *pool,
                 frame_list *out)
{
    const struct gdb_lists *all = table;
    const struct indexed_function *function =
        code_index_find(&all->functions.index, query->address, query->time_s);
    source_places places = {0};
    if (function)
        gdb_object_places(function, query->address, &places);
    array_each (place, &places) {
        const struct frame *frame = frame_for(all, *place, place != array_last(&places), pool);
        *array_push(out) = frame;
    }
    array_free(&places);
}

const struct code_reader gdb_list_reader = {open_lists, find, name, close_lists};
