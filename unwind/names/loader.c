#include "unwind/names/loader.h"

#include "proc/base/clock.h"
#include "proc/base/guard.h"

/* Most modules have no debug information, and are done within this. */
#define BRIEF_LOAD_S 0.002
/* Loads take turns, to leave the job its cores, but one that is stuck must not hold up the rest. */
#define TURN_S 1.0

static void load_symbols(struct debug_tables *tables)
{
    if (!tables->has_symbols)
        symbols_load(&tables->symbols, tables->source);
    tables->has_symbols = true;
}

static void load(void *argument)
{
    struct debug_tables *tables = argument;
    load_symbols(tables);
    scopes_load(&tables->scopes, tables->source);
    tables->has_scopes = true;
}

/* A load that only waits costs nothing, and may yet end. */
static void load_guarded(void *argument)
{
    struct debug_tables *tables = argument;
    bool has_own_thread = side_thread_self() == &tables->thread;
    if (has_own_thread)
        guard_watch_thread(LONGEST_LOAD_S, 0);
    guard_call(load, tables);
    if (has_own_thread)
        guard_unwatch_thread();
    wakeup_send(&tables->loaded);
    tables->is_over = true;
}

static void start(struct debug_tables *tables)
{
    tables->started_s = clock_now();
    tables->thread = (struct side_thread){"runprof-names", load_guarded, tables};
    wakeup_init(&tables->loaded);
    if (side_thread_start(&tables->thread))
        wakeup_sleep(&tables->loaded, BRIEF_LOAD_S);
    else
        load_guarded(tables);
}

static bool is_turn_over(const struct debug_tables *tables)
{
    return tables->has_scopes || tables->is_over || clock_now() - tables->started_s > TURN_S;
}

void loader_advance(struct loader *loader)
{
    while (loader->waiting.count && (!loader->current || is_turn_over(loader->current))) {
        loader->current = loader->waiting.items[0];
        array_remove(&loader->waiting, 0);
        start(loader->current);
    }
}

void loader_discard(struct loader *loader, struct debug_tables *tables)
{
    for (size_t i = loader->waiting.count; i-- > 0;)
        if (loader->waiting.items[i] == tables)
            array_remove(&loader->waiting, i);
    if (loader->current == tables)
        loader->current = NULL;
    array_free(&tables->symbols);
    scopes_deinit(&tables->scopes);
}

enum load_state loader_poll(struct loader *loader, struct debug_tables *tables)
{
    if (!tables->wanted_s) {
        tables->wanted_s = clock_now();
        *array_push(&loader->waiting) = tables;
    }
    loader_advance(loader);
    bool is_over = tables->is_over;
    if (tables->has_scopes)
        return LOAD_DONE;
    if (is_over)
        return LOAD_FAILED;
    return clock_now() - tables->wanted_s > LONGEST_LOAD_S ? LOAD_OVERDUE : LOAD_PENDING;
}

bool loader_symbols_now(struct debug_tables *tables)
{
    if (!tables->started_s)
        load_symbols(tables);
    return tables->has_symbols;
}
