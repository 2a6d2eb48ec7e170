#include "writer/reduce/peak_holders.h"

#include <math.h>

#include "writer/heap_sample.h"
#include "writer/json.h"
#include "writer/reduce/allocators.h"
#include "writer/reduce/own_places.h"

/* A run without --heap never has a sample, and must not keep its ends for one. */
enum { LEADERS = 5, EARLY_END_LIMIT = 1024 };
/* By this share of the peak, other levels must explain it better than those of its own time. */
#define CLEARLY_BETTER 0.01

static uint64_t key_of(const struct heap_level *level)
{
    return (uint64_t)level->process << 32 | (uint32_t)level->stack;
}

static double total_of(const heap_level_array *levels)
{
    double bytes = 0;
    array_each (level, levels)
        bytes += level->bytes;
    return bytes;
}

/* A process still holds its memory at the time of its last row. `out` may be the levels. */
static void copy_living(const struct peak_holders *holders, double time_s, heap_level_array *out)
{
    struct map ended = {0};
    array_each (end, &holders->ends)
        if (end->time_s < time_s)
            map_set_number(&ended, (uint64_t)end->process, 1);
    size_t count = holders->levels.count, kept = 0;
    array_extend(out, count);
    for (size_t i = 0; i < count; i++) {
        struct heap_level level = holders->levels.items[i];
        if (level.bytes > 0 && !map_number(&ended, (uint64_t)level.process))
            out->items[kept++] = level;
    }
    out->count = kept;
    map_deinit(&ended);
}

static void forget_ended(struct peak_holders *holders, double time_s)
{
    if (!holders->ends.count || holders->ends.items[0].time_s >= time_s)
        return;
    copy_living(holders, time_s, &holders->levels);
    size_t kept = 0;
    array_each (end, &holders->ends)
        if (end->time_s >= time_s)
            holders->ends.items[kept++] = *end;
    holders->ends.count = kept;
    map_deinit(&holders->positions);
    for (size_t i = 0; i < holders->levels.count; i++)
        map_set_number(&holders->positions, key_of(&holders->levels.items[i]), i + 1);
}

static void close_moment(struct peak_holders *holders, double peak_s, double next_s)
{
    if (holders->time_s <= peak_s && peak_s < next_s)
        copy_living(holders, peak_s, &holders->at_peak);
    double bytes = total_of(&holders->levels);
    if (bytes > holders->highest_bytes) {
        holders->highest_bytes = bytes;
        copy_living(holders, holders->time_s, &holders->highest);
    }
    forget_ended(holders, next_s);
    holders->time_s = next_s;
}

static void add_sample(struct peak_holders *holders, double peak_s,
                       const struct heap_sample *sample)
{
    struct heap_level level = {sample->process, sample->stack, sample->resident_bytes};
    if (sample->time_s > holders->time_s)
        close_moment(holders, peak_s, sample->time_s);
    if (!map_number(&holders->positions, key_of(&level))) {
        array_extend(&holders->levels, holders->levels.count + 1);
        map_set_number(&holders->positions, key_of(&level), holders->levels.count);
    }
    holders->levels.items[map_number(&holders->positions, key_of(&level)) - 1] = level;
    holders->has_rows = true;
    array_extend(&holders->most_bytes, (size_t)level.stack + 1);
    holders->most_bytes.items[level.stack] =
        fmax(holders->most_bytes.items[level.stack], level.bytes);
}

void peak_holders_add(struct peak_holders *holders, const struct profile *profile, double peak_s,
                      enum table_id table, const union cell *row)
{
    struct heap_sample sample;
    if (table == TABLE_HEAP_SAMPLES) {
        if (heap_sample_from_row(row, profile->stacks.count, &sample))
            add_sample(holders, peak_s, &sample);
    } else if (row[SAMPLE_FATE].number != FATE_ALIVE &&
               (holders->has_rows || holders->ends.count < EARLY_END_LIMIT)) {
        *array_push(&holders->ends) =
            (struct process_end){cell_integer(row[SAMPLE_PROCESS]), row[SAMPLE_TIME].number};
    }
}

void peak_holders_by_stack(const struct peak_holders *holders, double peak_s, double peak_bytes,
                           number_array *out)
{
    heap_level_array last = {0};
    const heap_level_array *chosen = &holders->at_peak;
    if (holders->time_s <= peak_s) {
        copy_living(holders, peak_s, &last);
        chosen = &last;
    }
    const heap_level_array *highest =
        total_of(&holders->levels) > holders->highest_bytes ? &holders->levels : &holders->highest;
    if (fabs(total_of(highest) - peak_bytes) + CLEARLY_BETTER * peak_bytes <
        fabs(total_of(chosen) - peak_bytes))
        chosen = highest;
    out->count = 0;
    array_each (level, chosen) {
        array_extend(out, (size_t)level->stack + 1);
        out->items[level->stack] += level->bytes;
    }
    array_free(&last);
}

void peak_holders_set_leaders(const struct profile *profile, const number_array *bytes,
                              json_t *summary)
{
    AUTO_NUMBERS number_array by_caller = {0};
    array_extend(&by_caller, profile->stacks.count);
    for (size_t stack = 0; stack < bytes->count; stack++)
        if (bytes->items[stack] > 0)
            by_caller.items[stack_without_allocator(profile, (long)stack)] += bytes->items[stack];
    place_array ranked;
    places_rank(profile, &by_caller, RANK_LINE, &ranked);
    json_t *list = json_list(summary, "held_by");
    for (size_t i = 0; i < ranked.count && i < LEADERS; i++) {
        json_t *row = json_add_object(list);
        place_set_line(row, ranked.items[i].frame);
        json_set_number(row, "self_bytes", ranked.items[i].seconds);
    }
    array_free(&ranked);
}

void peak_holders_deinit(struct peak_holders *holders)
{
    array_free(&holders->levels);
    array_free(&holders->ends);
    array_free(&holders->at_peak);
    array_free(&holders->highest);
    array_free(&holders->most_bytes);
    map_deinit(&holders->positions);
}
