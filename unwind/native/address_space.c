#include "unwind/native/address_space.h"

#include <libunwind.h>

#include "proc/base/clock.h"
#include "proc/base/text.h"
#include "proc/maps.h"

/* The index of the first mapping that ends above the address. */
static size_t position_of(const struct address_space *space, uint64_t address)
{
    return bisect(i, 0, space->mappings.count, space->mappings.items[i].end <= address);
}

const struct mapping *address_space_find(struct address_space *space, uint64_t address)
{
    size_t index = position_of(space, address);
    if (index == space->mappings.count || space->mappings.items[index].start > address)
        return NULL;
    space->module_cache->work.space = space;
    if (module_cache_resolve(space->module_cache, space->pid, &space->mappings.items[index]))
        space->interpreter_is_stale = true;
    return &space->mappings.items[index];
}

/* Memory for generated code grows, merges and is given back, and nothing announces that. */
static void make_way(struct address_space *space, const struct mapping *mapping, const char *path)
{
    for (size_t index = position_of(space, mapping->start);
         index < space->mappings.count && space->mappings.items[index].start < mapping->end;) {
        struct mapping *old = &space->mappings.items[index];
        bool is_known =
            old->start <= mapping->start && mapping->end <= old->end && text_equal(old->path, path);
        if (is_known || old->from_agent || !mapping_is_generated(old))
            return;
        free(old->path);
        array_remove(&space->mappings, index);
    }
}

/* A file that is there already stays: it is only ever replaced by first being forgotten. */
static void add(struct address_space *space, struct mapping mapping, const char *path)
{
    make_way(space, &mapping, path);
    size_t index = position_of(space, mapping.start);
    if (mapping.end <= mapping.start ||
        (index < space->mappings.count && space->mappings.items[index].start < mapping.end))
        return;
    mapping.path = text_copy(path);
    mapping.is_shield = text_after(text_basename(path), AGENT_STEM) != NULL;
    array_extend(&space->mappings, space->mappings.count + 1);
    struct mapping *slot = &space->mappings.items[index];
    memmove(slot + 1, slot, (space->mappings.count - 1 - index) * sizeof *slot);
    *slot = mapping;
    if (mapping.module)
        mapping.module->use.mappings++;
    space->changes++;
}

static void forget(struct address_space *space, bool (*keep)(const struct mapping *, const void *),
                   const void *context)
{
    size_t kept = 0;
    array_each (mapping, &space->mappings) {
        if (keep && keep(mapping, context)) {
            space->mappings.items[kept++] = *mapping;
        } else {
            space->rules_stale |= mapping->resolved;
            if (mapping->module) {
                mapping->module->use.mappings--;
                space->interpreter_is_stale = true;
            }
            free(mapping->path);
        }
    }
    space->mappings.count = kept;
}

static bool is_permanent(const struct mapping *mapping, const void *unused)
{
    (void)unused;
    return mapping->permanent;
}

void address_space_forget_unloadable(struct address_space *space)
{
    forget(space, is_permanent, NULL);
}

void address_space_add_modules(struct address_space *space, struct cursor list, bool permanent,
                               double listed_s)
{
    /* The loader lists the program first. */
    bool is_first = true;
    for (struct loaded_module loaded; cursor_read(&list, &loaded, sizeof loaded);) {
        const char *path = cursor_text(&list);
        if (list.failed || loaded.build_id_length > BUILD_ID_LIMIT_BYTES)
            return;
        struct mapping mapping = {.start = loaded.start,
                                  .end = loaded.end,
                                  .file_start = loaded.start,
                                  .from_agent = true,
                                  .bias = loaded.bias,
                                  .build_id_length = loaded.build_id_length,
                                  .permanent = permanent,
                                  .is_program = is_first,
                                  .known_s = listed_s};
        memcpy(mapping.build_id, loaded.build_id, loaded.build_id_length);
        add(space, mapping, path);
        is_first = false;
    }
}

static int compare_start(const void *start, const void *shown)
{
    return COMPARE(*(const uint64_t *)start, ((const struct code_mapping *)shown)->start);
}

static bool is_still_shown(const struct mapping *mapping, const void *context)
{
    const code_mapping_array *all = context;
    const struct code_mapping *shown =
        bsearch(&mapping->start, all->items, all->count, sizeof *all->items, compare_start);
    return shown && shown->end == mapping->end && shown->inode == mapping->inode &&
           shown->file_offset == mapping->file_offset;
}

static struct mapping *marked_program(const struct address_space *space)
{
    array_each (mapping, &space->mappings)
        if (mapping->is_program)
            return mapping;
    return NULL;
}

static void mark_program(struct address_space *space, struct task_id task)
{
    uint64_t entry = read_program_entry(space->module_cache->fs, task);
    size_t index = position_of(space, entry);
    if (index < space->mappings.count && space->mappings.items[index].start <= entry)
        space->mappings.items[index].is_program = true;
}

const struct mapping *address_space_program(const struct address_space *space)
{
    const struct mapping *marked = marked_program(space);
    return marked ? marked : space->mappings.items;
}

bool address_space_read_maps(struct address_space *space, pid_t tid, bool replace)
{
    code_mapping_array all = {0};
    read_maps(space->module_cache->fs, (struct task_id){space->pid, tid}, &all);
    bool found = all.count;
    if (found && replace)
        forget(space, is_still_shown, &all);
    array_each (shown, &all)
        add(space,
            (struct mapping){.start = shown->start,
                             .end = shown->end,
                             .file_start = shown->file_start,
                             .file_offset = shown->file_offset,
                             .inode = shown->inode,
                             .known_s = clock_now()},
            shown->path);
    code_mappings_free(&all);
    if (found && !marked_program(space))
        mark_program(space, (struct task_id){space->pid, tid});
    return found;
}

void address_space_copy(struct address_space *to, const struct address_space *from)
{
    array_each (mapping, &from->mappings)
        add(to, *mapping, mapping->path);
}

void address_space_distrust(struct address_space *space)
{
    /* Its lock may be held, so flushing it would not do. */
    if (space->rules)
        unw_destroy_addr_space(space->rules);
    space->rules = NULL;
    space->interpreter_is_stale = true;
}

void address_space_deinit(struct address_space *space)
{
    forget(space, NULL, NULL);
    array_free(&space->mappings);
    address_space_distrust(space);
    free(space->interpreters);
}

const unsigned char *address_space_code(struct address_space *space, uint64_t address,
                                        size_t length)
{
    const struct mapping *mapping = address_space_find(space, address);
    return mapping && mapping->module
               ? module_bytes(mapping->module, address - mapping->bias, length)
               : NULL;
}
