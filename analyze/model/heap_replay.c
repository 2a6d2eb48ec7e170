#include "analyze/model/heap_replay.h"

#include <math.h>

#include "analyze/model/weights.h"

struct level {
    enum heap_kind kind;
    struct held held;
};

struct end {
    double time_s;
    long process;
};

struct account {
    struct map levels; /* by stack */
    bool has_ended;
};

struct replay {
    const struct run *run;
    size_t stack_count;
    struct heap_watcher watcher;
    ARRAY(struct end) ends;
    size_t next_end;
    struct account *accounts; /* by process */
    double now_s, total_bytes;
};

void held_add(struct held *to, const struct held *more)
{
    to->resident_bytes += more->resident_bytes;
    to->allocated_bytes += more->allocated_bytes;
    to->unknown_allocations += more->unknown_allocations;
    to->sampled_blocks += more->sampled_blocks;
    to->variance += more->variance;
}

double held_error_bytes(const struct held *held)
{
    return held->sampled_blocks > 0 ? round(2 * sqrt(fmax(0, held->variance))) : 0;
}

/* Whole numbers, so that taking them away again leaves nothing behind. */
static struct held held_in(const struct heap_sample *sample)
{
    double blocks = ceil(sample->sampled_blocks);
    return (struct held){round(sample->resident_bytes), round(known_or(sample->allocated_bytes, 0)),
                         isnan(sample->allocated_bytes) && sample->resident_bytes > 0, blocks,
                         blocks > 0 ? round(pow(sample->estimated_bytes, 2) / blocks) : 0};
}

static void advance(struct replay *replay, double time_s)
{
    if (!(time_s > replay->now_s))
        return;
    if (replay->watcher.hold)
        replay->watcher.hold(replay->watcher.context, (struct stretch){replay->now_s, time_s},
                             replay->total_bytes);
    replay->now_s = time_s;
}

static void set_level(struct replay *replay, long stack, struct level *level, struct held now)
{
    const struct held *was = &level->held;
    struct heap_change change = {
        replay->now_s,
        stack,
        level->kind,
        {now.resident_bytes - was->resident_bytes, now.allocated_bytes - was->allocated_bytes,
         now.unknown_allocations - was->unknown_allocations,
         now.sampled_blocks - was->sampled_blocks, now.variance - was->variance}};
    level->held = now;
    replay->total_bytes += change.by.resident_bytes;
    if (replay->watcher.change)
        replay->watcher.change(replay->watcher.context, &change);
}

/* A process still holds its memory at the time of its last row, which may carry a spike. */
static void end_processes_before(struct replay *replay, double time_s)
{
    for (; replay->next_end < replay->ends.count; replay->next_end++) {
        struct end end = replay->ends.items[replay->next_end];
        if (end.time_s >= time_s)
            return;
        struct account *account = &replay->accounts[end.process];
        if (account->levels.count)
            advance(replay, nextafter(end.time_s, INFINITY));
        for (size_t i = 0; i < account->levels.capacity; i++) {
            const struct map_slot *slot = &account->levels.slots[i];
            if (slot->value.pointer)
                set_level(replay, (long)slot->key, slot->value.pointer, (struct held){0});
        }
        map_free_values(&account->levels);
        *account = (struct account){.has_ended = true};
    }
}

static void add_end(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    struct replay *replay = context;
    long process = row_number(row[SAMPLE_PROCESS], replay->run->processes.count);
    if (process == NO_ROW || row[SAMPLE_FATE].number == FATE_ALIVE ||
        !isfinite(row[SAMPLE_TIME].number) || replay->accounts[process].has_ended)
        return;
    replay->accounts[process].has_ended = true;
    *array_push(&replay->ends) = (struct end){row[SAMPLE_TIME].number, process};
}

static void add_sample(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    struct replay *replay = context;
    const struct run_process *process = run_process_at(replay->run, row[HEAP_SAMPLE_PROCESS]);
    struct heap_sample sample;
    if (!process || !process->chosen || !heap_sample_from_row(row, replay->stack_count, &sample))
        return;
    end_processes_before(replay, sample.time_s);
    struct account *account = &replay->accounts[sample.process];
    if (account->has_ended)
        return;
    advance(replay, sample.time_s);
    struct level *level = map_pointer(&account->levels, (uint64_t)sample.stack);
    if (!level) {
        level = allocate(1, sizeof *level);
        map_set_pointer(&account->levels, (uint64_t)sample.stack, level);
    }
    level->kind = sample.kind;
    set_level(replay, sample.stack, level, held_in(&sample));
}

static int by_time(const void *left, const void *right)
{
    const struct end *a = left, *b = right;
    return COMPARE(a->time_s, b->time_s);
}

struct error *heap_replay(const struct run *run, size_t stack_count, struct heap_watcher watcher)
{
    AUTO_FREE struct account *accounts = allocate(run->processes.count, sizeof *accounts);
    struct replay replay = {run, stack_count, watcher, .accounts = accounts};
    struct error *error = recording_scan(
        &run->recording, TABLE_PROCESS_SAMPLES,
        COLUMN(SAMPLE_TIME) | COLUMN(SAMPLE_PROCESS) | COLUMN(SAMPLE_FATE), add_end, &replay);
    array_sort(&replay.ends, by_time);
    array_each (end, &replay.ends)
        accounts[end->process].has_ended = false;
    if (!error)
        error =
            recording_scan(&run->recording, TABLE_HEAP_SAMPLES, ALL_COLUMNS, add_sample, &replay);
    end_processes_before(&replay, INFINITY);
    advance(&replay, nextafter(fmax(replay.now_s, run->wall_s), INFINITY));
    for (size_t i = 0; i < run->processes.count; i++)
        map_free_values(&accounts[i].levels);
    array_free(&replay.ends);
    return error;
}

static void note_row(void *found, enum table_id table, const union cell *row)
{
    (void)table;
    (void)row;
    *(bool *)found = true;
}

struct error *heap_is_recorded(const struct run *run, bool *out)
{
    *out = false;
    if (!run_has_stacks(run))
        return NULL;
    return recording_scan(&run->recording, TABLE_HEAP_SAMPLES, COLUMN(HEAP_SAMPLE_KIND), note_row,
                          out);
}
