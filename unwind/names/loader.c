#include "unwind/names/loader.h"

#include <pthread.h>

#include "proc/base/clock.h"

/* Most modules have no debug information, and are done within this. */
#define BRIEF_LOAD_S 0.002
/* Loads take turns, to leave the job its cores, but one that is stuck must not hold up the rest. */
#define TURN_S 1.0
enum { THREAD_STACK_BYTES = 2 << 20 };

static void load_symbols(struct debug_tables *tables)
{
    if (!tables->has_symbols)
        symbols_load(&tables->symbols, tables->source);
    tables->has_symbols = true;
}

static void *load(void *argument)
{
    struct debug_tables *tables = argument;
    load_symbols(tables);
    scopes_load(&tables->scopes, tables->source);
    tables->has_scopes = true;
    return NULL;
}

static void start(struct debug_tables *tables)
{
    tables->started_s = clock_now();
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    struct timespec deadline = clock_timespec(clock_seconds(CLOCK_REALTIME) + BRIEF_LOAD_S);
    if (pthread_create(&thread, &attributes, load, tables) != 0)
        load(tables);
    else if (pthread_timedjoin_np(thread, NULL, &deadline) != 0)
        pthread_detach(thread);
    pthread_attr_destroy(&attributes);
}

static bool is_turn_over(const struct debug_tables *tables)
{
    return tables->has_scopes || clock_now() - tables->started_s > TURN_S;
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
    return clock_now() - tables->wanted_s > LONGEST_LOAD_S ? LOAD_OVERDUE : LOAD_PENDING;
}

bool loader_symbols_now(struct debug_tables *tables)
{
    if (!tables->started_s)
        load_symbols(tables);
    return tables->has_symbols;
}
