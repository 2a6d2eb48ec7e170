#include "sampler/events/router.h"

#include <math.h>

#include "proc/base/clock.h"
#include "proc/parse.h"

#define SWEEP_PERIOD_S 0.5
/* Or after this many new programs, so that memory does not depend on how fast they come and go. */
enum { SWEEP_PERIOD_PROGRAMS = 200 };

const struct record *router_upcoming(const struct router *router, enum record_kind kind, pid_t pid)
{
    for (size_t i = router->next; i < router->batch.count; i++)
        if (router->batch.items[i]->kind == kind && router->batch.items[i]->pid == pid)
            return router->batch.items[i];
    return NULL;
}

bool router_unloaded_since(const struct router *router, pid_t pid)
{
    size_t bucket = (size_t)pid % RING_BUCKETS;
    return router->reader.ring->unloads[bucket] != router->unloads[bucket];
}

double router_dropped(const struct router *router)
{
    const struct ring *ring = router->reader.ring;
    return router->orphan_samples + (ring ? (double)ring->dropped : 0);
}

static void on_hello(struct router *router, const struct record *record)
{
    struct cursor in = record_payload(record);
    struct hello hello;
    if (!cursor_read(&in, &hello, sizeof hello) || map_pointer(&router->by_token, record->token))
        return;
    AUTO_TEXTS text_array words = {0};
    while (in.left)
        *array_push(&words) = text_copy(cursor_text(&in));
    struct announcement announcement = {
        .token = record->token,
        .pid = record->pid,
        .inner_pid = hello.inner_pid,
        .parent_pid = hello.parent_pid,
        .time_s = record_time_s(record),
        .stack_start = hello.stack_start,
        .forked = hello.parent_token != 0,
        .superseded = router_upcoming(router, RECORD_HELLO, record->pid) != NULL,
        .words = &words,
        .parent = map_pointer(&router->by_token, hello.parent_token),
    };
    struct agent_program *program = allocate(1, sizeof *program);
    *program = (struct agent_program){
        .token = record->token, .pid = record->pid, .inner_pid = hello.inner_pid};
    *array_push(&router->programs) = program;
    map_set_pointer(&router->by_token, record->token, program);
    map_set_pointer(&router->by_pid, (uint64_t)record->pid, program);
    program->row = router->processes.announced(router->processes.context, &announcement);
    if (router->stacks.started)
        router->stacks.started(router->stacks.context, program, &announcement);
    if (router->heap.started)
        router->heap.started(router->heap.context, program, &announcement);
}

static void translate_tid(struct router *router, struct record *record)
{
    struct agent_program *program = map_pointer(&router->by_token, record->token);
    if (!program || !program->inner_pid || record->kind != RECORD_SAMPLE)
        return;
    record->tid =
        record->tid == program->inner_pid
            ? program->pid
            : thread_ids_outer(&program->thread_ids, router->fs, program->pid, record->tid);
}

/* Returns whether the record is done with. */
static bool dispatch(struct router *router, const struct record *record, bool may_defer)
{
    const struct stack_listener *stacks = &router->stacks;
    struct agent_program *program = map_pointer(&router->by_token, record->token);
    if (record->pid <= 0)
        return true;
    switch (record->kind) {
    case RECORD_HELLO:
        on_hello(router, record);
        break;
    case RECORD_STOOD_DOWN:
        if (program) {
            program->stood_down = record->detail;
            router->processes.stood_down(router->processes.context, record->pid, record->detail);
        }
        break;
    case RECORD_USAGE:
    case RECORD_REAPED:
        if (program && router->processes.reported)
            router->processes.reported(router->processes.context, program, record);
        break;
    case RECORD_MODULES:
        if (program && stacks->modules)
            stacks->modules(stacks->context, program, record);
        break;
    case RECORD_SAMPLE:
        if (!program)
            router->orphan_samples++;
        else if (stacks->sample)
            return stacks->sample(stacks->context, program, record, may_defer);
        break;
    case RECORD_HEAP_BEGIN:
    case RECORD_HEAP_END:
    case RECORD_HEAP_GAP:
        if (program && router->heap.record)
            router->heap.record(router->heap.context, program, record);
        break;
    default:
        break;
    }
    return true;
}

/* A program is forgotten one sweep after its end, when all that it sent has been read. */
static void sweep_programs(struct router *router)
{
    size_t kept = 0;
    array_each (item, &router->programs) {
        struct agent_program *program = *item;
        bool current = map_pointer(&router->by_pid, (uint64_t)program->pid) == program;
        if (!program->ended) {
            program->ended = !current || isnan(read_cpu_seconds(router->fs, program->pid));
            router->programs.items[kept++] = program;
            continue;
        }
        if (current)
            map_remove(&router->by_pid, (uint64_t)program->pid);
        map_remove(&router->by_token, program->token);
        if (router->heap.forgotten)
            router->heap.forgotten(router->heap.context, program);
        if (router->stacks.forgotten)
            router->stacks.forgotten(router->stacks.context, program);
        thread_ids_deinit(&program->thread_ids);
        free(program);
    }
    router->programs.count = kept;
}

void router_drain(struct router *router, bool last)
{
    if (!router->reader.ring)
        return;
    door_answer(&router->door);
    if (last) {
        ring_reader_close(&router->reader);
        door_close(&router->door);
    }
    double now_s = clock_now();
    /* A record is deferred only once. */
    uint64_t tried_until = router->deferred.count ? (*array_last(&router->deferred))->sequence : 0;
    router->batch = router->deferred;
    router->deferred = (record_array){0};
    memcpy(router->unloads, (const void *)router->reader.ring->unloads, sizeof router->unloads);
    ring_reader_take(&router->reader, &router->batch);
    for (router->next = 0; router->next < router->batch.count;) {
        struct record *record = router->batch.items[router->next++];
        pid_t inner_tid = record->tid;
        translate_tid(router, record);
        if (dispatch(router, record, !last && record->sequence > tried_until)) {
            free(record);
        } else {
            record->tid = inner_tid;
            *array_push(&router->deferred) = record;
        }
    }
    array_free(&router->batch);
    if (now_s >= router->next_sweep_s || router->programs.count >= router->next_sweep_count) {
        sweep_programs(router);
        router->next_sweep_count = router->programs.count + SWEEP_PERIOD_PROGRAMS;
        router->next_sweep_s = now_s + SWEEP_PERIOD_S;
    }
}
