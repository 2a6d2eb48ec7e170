#include "unwind/names/loader.h"

#include "proc/base/clock.h"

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
    wakeup_send(&tables->loaded);
}

static void start(struct debug_tables *tables)
{
    tables->started_s = clock_now();
    tables->thread = (struct side_thread){"runprof-names", load, tables};
    wakeup_init(&tables->loaded);
    if (side_thread_start(&tables->thread))
        wakeup_sleep(&tables->loaded, BRIEF_LOAD_S);
    else
        load(tables);
}

static bool is_turn_over(const struct debug_tables *tables)
{
    return tables->has_scopes || tables->thread.failed || clock_now() - tables->started_s > TURN_S;
}

enum load_state loader_poll(struct loader *loader, struct debug_tables *tables)
{
    if (!tables->wanted_s) {
        tables->wanted_s = clock_now();
        *array_push(&loader->queue) = tables;
    }
    while (loader->started < loader->queue.count &&
           (!loader->started || is_turn_over(loader->queue.items[loader->started - 1])))
        start(loader->queue.items[loader->started++]);
    if (tables->has_scopes)
        return LOAD_DONE;
    if (tables->thread.failed)
        return LOAD_FAILED;
    return clock_now() - tables->wanted_s > LONGEST_LOAD_S ? LOAD_OVERDUE : LOAD_PENDING;
}

bool loader_symbols_now(struct debug_tables *tables)
{
    if (!tables->started_s)
        load_symbols(tables);
    return tables->has_symbols;
}
