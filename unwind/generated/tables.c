#include "unwind/generated/tables.h"

#include "unwind/generated/gdb_list.h"
#include "unwind/generated/jitdump.h"
#include "unwind/generated/perf_map.h"
#include "unwind/generated/unnamed.h"
#include "unwind/go/reader.h"

/* Those that say most come first. */
static const struct code_reader *const readers[] = {
    &go_reader,
    &jitdump_reader,
    &gdb_list_reader,
    &perf_map_reader,
};

struct code_tables {
    struct code_process process;
    unsigned spaces;
    struct unnamed_code unnamed;
    struct code_table tables[COUNT_OF(readers)];
};

static struct code_tables *tables_of(struct address_space *space)
{
    if (space->code_tables)
        return space->code_tables;
    struct map *shared = &space->module_cache->code_tables;
    struct code_process process;
    code_process_init(&process, space->module_cache, space->pid);
    struct code_tables *all = process.identity ? map_pointer(shared, process.identity) : NULL;
    if (all) {
        code_process_deinit(&process);
    } else {
        all = allocate(1, sizeof *all);
        all->process = process;
        all->unnamed.process = &all->process;
        for (size_t i = 0; i < COUNT_OF(readers); i++)
            all->tables[i] = (struct code_table){readers[i], readers[i]->open(&all->process)};
        map_set_pointer(shared, process.identity, all);
    }
    all->spaces++;
    space->code_tables = all;
    return all;
}

const struct code_table *code_tables_find(const struct code_query *query, struct found_code *out)
{
    struct code_tables *all = tables_of(query->space);
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        *out = (struct found_code){0};
        if (readers[i]->find(all->tables[i].state, query, out)) {
            all->unnamed.some_is_named = true;
            return &all->tables[i];
        }
    }
    *out = (struct found_code){0};
    return NULL;
}

struct code_process *code_tables_process(struct address_space *space)
{
    return &tables_of(space)->process;
}

const struct frame *code_tables_unnamed(const struct native_frame *native, struct frame_pool *pool)
{
    return unnamed_frame(&tables_of(native->space)->unnamed, native, pool);
}

void code_tables_settle(struct module_cache *cache)
{
    for (size_t i = 0; i < cache->code_tables.capacity; i++) {
        struct code_tables *all = cache->code_tables.slots[i].value.pointer;
        if (all)
            unnamed_settle(&all->unnamed);
    }
}

void code_tables_release(struct address_space *space)
{
    struct code_tables *all = space->code_tables;
    space->code_tables = NULL;
    if (!all || --all->spaces)
        return;
    map_remove(&space->module_cache->code_tables, all->process.identity);
    unnamed_settle(&all->unnamed);
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        readers[i]->close(all->tables[i].state);
    code_process_deinit(&all->process);
    free(all);
}
