#include "analyze/model/sleepers.h"

#include <math.h>

#include "proc/base/text.h"

static int most_first(const void *left, const void *right)
{
    const struct sleeper *a = left, *b = right;
    int order = COMPARE(b->wakeups, a->wakeups);
    return order ? order : COMPARE(a->place.stack, b->place.stack);
}

static void rank(struct sleepers *sleepers)
{
    const struct weights *weights = &sleepers->weights;
    AUTO_FREE enum activity *activities = allocate(weights->seconds.count, sizeof *activities);
    array_each (wait, &weights->waits)
        activities[wait->stack] = wait->activity;
    struct map positions = {0}; /* plus one */
    array_each (share, &sleepers->shares.shares) {
        struct place place = place_of_stack(&weights->profile, share->stack);
        if (!place.frame)
            continue;
        const uint64_t parts[] = {share->kind, frame_key(place.frame, RANK_LINE)};
        uint64_t key = hash_bytes(parts, sizeof parts);
        if (!map_number(&positions, key)) {
            *array_push(&sleepers->ranked) =
                (struct sleeper){sleepers->shares.kinds.texts.items[share->kind]};
            map_set_number(&positions, key, sleepers->ranked.count);
        }
        struct sleeper *sleeper = &sleepers->ranked.items[map_number(&positions, key) - 1];
        sleeper->wakeups += share->weight;
        if (share->weight > sleeper->heaviest) {
            sleeper->heaviest = share->weight;
            sleeper->place = place;
            sleeper->activity = activities[share->stack];
        }
    }
    map_deinit(&positions);
    array_sort(&sleepers->ranked, most_first);
}

struct error *sleepers_read(struct run *run, struct sleepers *out)
{
    *out = (struct sleepers){0};
    TRY(weights_read(run, CLOCK_WAKEUPS, true, &out->weights));
    TRY(thread_shares_read(run, &out->weights, &out->shares));
    out->wakeups = out->weights.total_s;
    out->length_s = run->wall_s * window_share(&run->window, 0, run->wall_s);
    rank(out);
    return NULL;
}

struct error *sleepers_read_idle(struct run *run, double idle_below_percent, struct sleepers *out)
{
    *out = (struct sleepers){0};
    window asked = run->window, idle = {0};
    bool was_narrowed = run->narrowed;
    struct error *error = run_phase_window(run, PHASE_IDLE, idle_below_percent, &idle);
    if (!error && idle.count) {
        run->window = (window){0};
        array_each (stretch, &asked)
            *array_push(&run->window) = *stretch;
        window_intersect(&run->window, idle.items, idle.count);
        run->narrowed = true;
        error = sleepers_read(run, out);
        array_free(&run->window);
        run->window = asked;
        run->narrowed = was_narrowed;
    }
    array_free(&idle);
    return error;
}

void sleepers_deinit(struct sleepers *sleepers)
{
    array_free(&sleepers->ranked);
    thread_shares_deinit(&sleepers->shares);
    weights_deinit(&sleepers->weights);
}

const struct sleeper *sleepers_leader(const struct sleepers *sleepers)
{
    const struct sleeper *first = sleepers->ranked.count ? sleepers->ranked.items : NULL;
    return first && first->place.frame->kind != FRAME_MARKER ? first : NULL;
}

static bool is_role(const struct run *run, const char *name)
{
    array_each (process, &run->processes)
        if (text_equal(process->role, name))
            return true;
    return false;
}

char *sleeper_describe(const struct sleepers *sleepers, const struct sleeper *sleeper)
{
    AUTO_FREE char *place = place_describe(&sleeper->place);
    const char *article = is_role(sleepers->weights.run, sleeper->thread) ? "" : "the thread ";
    return text_format("%s come from %s%s, which %s in %s",
                       human_share(sleeper->wakeups / sleepers->wakeups).text,
                       *sleeper->thread ? article : "a thread", sleeper->thread,
                       sleeper->activity == ACTIVITY_SLEEP ? "sleeps" : "waits", place);
}
