#include "sampler/heap/levels.h"

#include <math.h>

/* The changes that are left unwritten add up to no more than this share of the process's memory. */
#define TOLERANCE 0.002
/* A change in what is allocated matters this much, beside one in what is resident. */
#define ALLOCATED_WEIGHT (1.0 / 16)

struct change {
    struct heap_sample now, written;
    double bytes;
};
typedef ARRAY(struct change) change_array;

static bool find_rows(const struct naming_queue *queue, struct snapshot *snapshot)
{
    array_each (sample, &snapshot->samples) {
        long row = naming_queue_row(queue, sample->stack);
        if (row == NO_ROW)
            return false;
        sample->stack = row;
    }
    return true;
}

static struct change *change_for(change_array *changes, struct map *by_stack,
                                 const struct heap_sample *like)
{
    if (!map_number(by_stack, (uint64_t)like->stack)) {
        struct heap_sample nothing = {.stack = like->stack,
                                      .kind = like->kind,
                                      .allocated_bytes = isnan(like->allocated_bytes) ? NAN : 0};
        *array_push(changes) = (struct change){nothing, nothing};
        map_set_number(by_stack, (uint64_t)like->stack, changes->count);
    }
    return &changes->items[map_number(by_stack, (uint64_t)like->stack) - 1];
}

static int smallest_first(const void *left, const void *right)
{
    return COMPARE(((const struct change *)left)->bytes, ((const struct change *)right)->bytes);
}

/* Two stacks that were unnamed may have turned out to be one. */
static void list_changes(const heap_sample_array *written, const heap_sample_array *samples,
                         change_array *out)
{
    struct map by_stack = {0};
    array_each (sample, samples) {
        struct heap_sample *now = &change_for(out, &by_stack, sample)->now;
        now->resident_bytes += sample->resident_bytes;
        now->allocated_bytes += sample->allocated_bytes;
        now->estimated_bytes += sample->estimated_bytes;
        now->sampled_blocks += sample->sampled_blocks;
    }
    array_each (sample, written)
        change_for(out, &by_stack, sample)->written = *sample;
    array_each (change, out)
        change->bytes = fabs(change->now.resident_bytes - change->written.resident_bytes) +
                        ALLOCATED_WEIGHT * fabs(known_or(change->now.allocated_bytes, 0) -
                                                known_or(change->written.allocated_bytes, 0));
    array_sort(out, smallest_first);
    map_deinit(&by_stack);
}

static void write_changes(struct levels *levels, const struct snapshot *snapshot,
                          heap_sample_array *written)
{
    change_array changes = {0};
    list_changes(written, &snapshot->samples, &changes);
    double tolerated_bytes = 0;
    array_each (sample, &snapshot->samples)
        tolerated_bytes += TOLERANCE * sample->resident_bytes;
    written->count = 0;
    array_each (change, &changes) {
        tolerated_bytes -= change->bytes;
        if (tolerated_bytes < 0) {
            union cell row[HEAP_SAMPLE_COLUMNS];
            change->written = change->now;
            change->written.time_s = snapshot->time_s;
            change->written.process = snapshot->process;
            heap_sample_to_row(&change->written, row);
            recorder_add(levels->naming_queue->rows->recorder, TABLE_HEAP_SAMPLES, row);
            levels->rows++;
        }
        if (change->written.resident_bytes > 0 || change->written.allocated_bytes > 0)
            *array_push(written) = change->written;
    }
    array_free(&changes);
}

static void write_snapshot(struct levels *levels, struct snapshot *snapshot)
{
    uint64_t key = (uint64_t)snapshot->process;
    heap_sample_array *written = map_pointer(&levels->by_process, key);
    if (!written) {
        written = allocate(1, sizeof *written);
        map_set_pointer(&levels->by_process, key, written);
    }
    if (snapshot->is_end) {
        map_remove(&levels->by_process, key);
        array_free(written);
        free(written);
    } else {
        write_changes(levels, snapshot, written);
    }
    array_free(&snapshot->samples);
}

bool levels_release(struct levels *levels)
{
    size_t done = 0;
    struct snapshot *waiting = levels->waiting.items;
    while (done < levels->waiting.count && find_rows(levels->naming_queue, &waiting[done]))
        write_snapshot(levels, &waiting[done++]);
    levels->waiting.count -= done;
    if (done)
        memmove(waiting, waiting + done, levels->waiting.count * sizeof *waiting);
    return !levels->waiting.count;
}

void levels_add(struct levels *levels, struct snapshot snapshot)
{
    *array_push(&levels->waiting) = snapshot;
    levels_release(levels);
}
