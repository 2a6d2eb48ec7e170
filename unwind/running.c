/* Follows the programs that the agents announce, and unwinds the samples that they send. */
#include <math.h>

#include "proc/base/clock.h"
#include "proc/base/text.h"
#include "unwind/unwinder.h"

#define SWEEP_PERIOD_S 0.5
/* Or after this many new programs, so that memory does not depend on how fast they come and go. */
enum { SWEEP_PERIOD_PROGRAMS = 200 };
/* A timer overruns only while its thread is in the kernel or has the signal blocked. */
#define LONGEST_SAMPLE_S 3600.0

/* One program in one process, from the agent's hello until its exec or exit. */
struct program {
    uint64_t token;
    long label;
    struct space space;
    uint32_t generation;
    bool has_modules, ended;
    double maps_read_s;
};

/* One drain's records. */
struct batch {
    record_array records;
    size_t next;
    uint32_t unloads[RING_BUCKETS]; /* as they were before the records were taken */
    double now_s;
};

static struct cursor payload(const struct record *record)
{
    return cursor_over(record + 1, record->length - sizeof *record);
}

/* The next record in the batch of that kind, from the same process. */
static const struct record *upcoming(const struct batch *batch, enum record_kind kind, pid_t pid)
{
    for (size_t i = batch->next; i < batch->records.count; i++)
        if (batch->records.items[i]->kind == kind && batch->records.items[i]->pid == pid)
            return batch->records.items[i];
    return NULL;
}

static void on_hello(struct unwinder *unwinder, const struct batch *batch,
                     const struct record *record)
{
    struct cursor in = payload(record);
    struct hello hello;
    if (!cursor_read(&in, &hello, sizeof hello) || map_pointer(&unwinder->by_token, record->token))
        return;
    struct program *program = allocate(1, sizeof *program);
    *program = (struct program){.token = record->token,
                                .space = {.pid = record->pid, .catalog = &unwinder->catalog}};
    const struct program *parent = map_pointer(&unwinder->by_token, hello.parent_token);
    program->has_modules = hello.parent_token;
    if (parent) {
        space_copy(&program->space, &parent->space);
        program->generation = parent->generation;
    }
    *array_push(&unwinder->programs) = program;
    map_set_pointer(&unwinder->by_token, record->token, program);
    map_set_pointer(&unwinder->by_pid, (uint64_t)record->pid, program);

    text_array words = {0};
    while (in.left)
        *array_push(&words) = text_copy(cursor_text(&in));
    struct announcement announcement = {
        .pid = record->pid,
        .parent_pid = hello.parent_pid,
        .time_s = (double)record->time_ns / 1e9,
        .stack_start = hello.stack_start,
        .forked = hello.parent_token,
        .superseded = upcoming(batch, RECORD_HELLO, record->pid),
        .words = &words,
        .parent_label = parent ? parent->label : -1,
    };
    program->label = unwinder->listener.announced(unwinder->listener.context, &announcement);
    text_array_free(&words);
}

/* Returns false for a record from before a dlclose that later records have already shown. */
static bool enter_generation(struct program *program, const struct record *record)
{
    uint32_t generation = record->generation & ~1U;
    if (generation > program->generation) {
        space_forget_unloadable(&program->space);
        program->generation = generation;
        program->maps_read_s = 0;
    }
    return generation == program->generation;
}

static void offer_python(struct unwinder *unwinder, struct program *program, uint64_t known_runtime)
{
    const struct python *python = &interpreter_of(&program->space)->python;
    struct offer *offer = &unwinder->reader.ring->offers[program->token % RING_OFFERS];
    if (python->runtime == known_runtime ||
        (offer->token == program->token && offer->python.runtime == python->runtime))
        return;
    offer->token = 0;
    offer->python = *python;
    offer->token = program->token;
}

static void on_modules(struct unwinder *unwinder, struct program *program,
                       const struct record *record)
{
    if (enter_generation(program, record))
        space_add_modules(&program->space, payload(record), !program->has_modules);
    if (!program->has_modules)
        offer_python(unwinder, program, 0);
    program->has_modules = true;
}

/* Looks for a library that was loaded after the program's last list. /proc shows the present, which
 * is good for a past sample only if nothing has been unloaded since. */
static bool find_new_modules(struct unwinder *unwinder, const struct batch *batch,
                             struct program *program, const struct record *sample)
{
    struct space *space = &program->space;
    unsigned changes = space->changes;
    const struct record *list = upcoming(batch, RECORD_MODULES, space->pid);
    if (list && list->token == program->token && (list->generation & ~1U) == program->generation) {
        space_add_modules(space, payload(list), false);
    } else if (!list && !upcoming(batch, RECORD_HELLO, space->pid) &&
               program->maps_read_s < (double)sample->time_ns / 1e9) {
        size_t bucket = (size_t)space->pid % RING_BUCKETS;
        program->maps_read_s = clock_now();
        space_read_maps(space, 0, false);
        if (unwinder->reader.ring->unloads[bucket] != batch->unloads[bucket]) {
            space_forget_unloadable(space);
            program->maps_read_s = 0;
        }
    }
    return space->changes != changes;
}

/* Returns false if the sample is better tried again in the next drain. */
static bool on_sample(struct unwinder *unwinder, const struct batch *batch, struct program *program,
                      const struct record *record, bool may_defer)
{
    struct cursor in = payload(record);
    struct sample sample;
    cursor_read(&in, &sample, sizeof sample);
    struct cursor python =
        cursor_over(cursor_take(&in, sample.python_length), sample.python_length);
    struct capture capture = {
        .known_registers = ~0U,
        .stack_address = sample.stack_address,
        .stack = cursor_take(&in, sample.stack_length),
        .stack_length = sample.stack_length,
        .only_permanent = !enter_generation(program, record) || record->generation % 2,
    };
    double cpu_s = record->detail * unwinder->period_s;
    if (in.failed || cpu_s > LONGEST_SAMPLE_S)
        return true;
    memcpy(capture.registers, sample.registers, sizeof capture.registers);
    walk_stack(&program->space, &capture, &unwinder->walk);
    if (unwinder->walk.end == WALK_UNMAPPED && find_new_modules(unwinder, batch, program, record))
        walk_stack(&program->space, &capture, &unwinder->walk);
    if (unwinder->walk.end == WALK_UNMAPPED && may_defer)
        return false;
    unwinder->counts.samples++;
    unwinder->counts.incomplete += unwinder->walk.end != WALK_ROOT;
    struct running_sample result = {record->pid, record->tid, program->label,
                                    (double)record->time_ns / 1e9, cpu_s};
    offer_python(unwinder, program, sample.python_runtime);
    weave_stack(unwinder, interpreter_of(&program->space), sample.python_status, python,
                &result.stack);
    unwinder->listener.sampled(unwinder->listener.context, &result);
    return true;
}

static const char *stand_down_phrase(uint32_t reason)
{
    static const char *const phrases[] = {
        [STOOD_DOWN_SIGNAL] = "the program uses SIGURG itself",
        [STOOD_DOWN_SECCOMP] = "the program sandboxed itself",
        [STOOD_DOWN_TIMER] = "no timer could be set",
        [STOOD_DOWN_SANITIZER] = "ThreadSanitizer delays signals",
        [STOOD_DOWN_LOCKING] = "the program locks all its memory",
    };
    return phrases[reason && reason < COUNT_OF(phrases) ? reason : STOOD_DOWN_TIMER];
}

/* Returns whether the record is done with. */
static bool dispatch(struct unwinder *unwinder, const struct batch *batch,
                     const struct record *record, bool may_defer)
{
    struct program *program = map_pointer(&unwinder->by_token, record->token);
    if (record->pid <= 0)
        return true;
    if (record->kind == RECORD_HELLO)
        on_hello(unwinder, batch, record);
    else if (!program)
        unwinder->counts.dropped += record->kind == RECORD_SAMPLE;
    else if (record->kind == RECORD_MODULES)
        on_modules(unwinder, program, record);
    else if (record->kind == RECORD_SAMPLE)
        return on_sample(unwinder, batch, program, record, may_defer);
    else if (record->kind == RECORD_STOOD_DOWN)
        unwinder->listener.stood_down(unwinder->listener.context, record->pid,
                                      stand_down_phrase(record->detail));
    return true;
}

/* A program is forgotten one sweep after its end, when all that it sent has been read. */
static void sweep_programs(struct unwinder *unwinder)
{
    size_t kept = 0;
    array_each (item, &unwinder->programs) {
        struct program *program = *item;
        pid_t pid = program->space.pid;
        bool current = map_pointer(&unwinder->by_pid, (uint64_t)pid) == program;
        if (!program->ended) {
            program->ended = !current || isnan(procfs_cpu_seconds(unwinder->catalog.fs, pid));
            unwinder->programs.items[kept++] = program;
            continue;
        }
        if (current)
            map_remove(&unwinder->by_pid, (uint64_t)pid);
        map_remove(&unwinder->by_token, program->token);
        space_deinit(&program->space);
        free(program);
    }
    unwinder->programs.count = kept;
}

void running_drain(struct unwinder *unwinder, bool last)
{
    if (!unwinder->reader.ring)
        return;
    if (last)
        ring_reader_close(&unwinder->reader);
    struct batch batch = {.records = unwinder->deferred, .now_s = clock_now()};
    uint64_t tried_until = batch.records.count ? (*array_last(&batch.records))->sequence : 0;
    unwinder->deferred = (record_array){0};
    memcpy(batch.unloads, (const void *)unwinder->reader.ring->unloads, sizeof batch.unloads);
    ring_reader_take(&unwinder->reader, &batch.records);
    while (batch.next < batch.records.count) {
        struct record *record = batch.records.items[batch.next++];
        if (dispatch(unwinder, &batch, record, !last && record->sequence > tried_until))
            free(record);
        else
            *array_push(&unwinder->deferred) = record;
    }
    array_free(&batch.records);
    if (batch.now_s >= unwinder->next_sweep_s ||
        unwinder->programs.count >= unwinder->next_sweep_count) {
        sweep_programs(unwinder);
        unwinder->next_sweep_count = unwinder->programs.count + SWEEP_PERIOD_PROGRAMS;
        unwinder->next_sweep_s = batch.now_s + SWEEP_PERIOD_S;
    }
}
