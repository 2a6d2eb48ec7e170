#include "analyze/model/holdings.h"

#include <math.h>

#include "analyze/model/memory_peak.h"

/* Levels this near the peak in time stand for it, whatever their sum. */
#define NEAR_S 1.0
/* Levels from any other time do so only if their sum is within this share of it. */
#define ALIKE_SHARE 0.1
/* What distance costs, as a share of the peak left unexplained. */
#define COST_PER_S 0.02
#define COST_OF_FAR 0.05
#define LAST_RISE_SHARE 0.05

struct search {
    const struct run *run;
    struct holdings *holdings;
    double cost;
};

static void consider(void *context, struct stretch stretch, double total_bytes)
{
    struct search *search = context;
    struct holdings *holdings = search->holdings;
    double miss = fabs(total_bytes / holdings->peak_bytes - 1);
    double distance_s =
        fmax(0, fmax(stretch.start_s - holdings->peak_s, holdings->peak_s - stretch.end_s));
    bool is_near = distance_s <= NEAR_S;
    double cost = miss + (is_near ? COST_PER_S * distance_s : COST_OF_FAR);
    if (!(cost < search->cost) || (!is_near && miss > ALIKE_SHARE) ||
        (distance_s > 0 &&
         !(window_share(&search->run->window, stretch.start_s, stretch.end_s) > 0)))
        return;
    search->cost = cost;
    holdings->seen_s = stretch.start_s;
    holdings->seen_bytes = total_bytes;
    holdings->is_elsewhere = !is_near;
}

static void add_change(void *context, const struct heap_change *change)
{
    struct holdings *holdings = context;
    holdings->kinds.items[change->stack] = change->kind;
    if (change->time_s <= holdings->seen_s)
        held_add(&holdings->by_stack.items[change->stack], &change->by);
}

static void note_rise(void *context, struct stretch stretch, double total_bytes)
{
    struct holdings *holdings = context;
    if (stretch.start_s < holdings->seen_s &&
        total_bytes <= (1 - LAST_RISE_SHARE) * holdings->seen_bytes)
        holdings->rise_s = stretch.start_s;
}

struct error *holdings_read(struct run *run, struct holdings *out)
{
    *out = (struct holdings){0};
    TRY(heap_is_recorded(run, &out->exist));
    if (!out->exist)
        return NULL;
    struct memory_peak peak;
    TRY(run_load_processes(run));
    TRY(memory_peak_find(run, &peak));
    TRY(recording_read_profile(&run->recording, &run->own_code, &out->profile));
    size_t recorded = out->profile.stacks.count;
    out->peak_bytes = memory_peak_bytes(&peak);
    out->peak_s = peak.time_s;
    out->seen_s = out->rise_s = NAN;
    struct search search = {run, out, INFINITY};
    TRY(heap_replay(run, recorded, (struct heap_watcher){NULL, consider, &search}));
    double difference = known_or(out->peak_bytes - out->seen_bytes, 0);
    out->difference = profile_add_marker(&out->profile, difference < 0 ? "[seen beyond the peak]"
                                                                       : "[missed between looks]");
    out->python_startup = profile_add_marker(&out->profile, "[Python's own startup]");
    array_extend(&out->by_stack, out->profile.stacks.count);
    array_extend(&out->kinds, out->profile.stacks.count);
    out->by_stack.items[out->difference] = (struct held){difference, .unknown_allocations = 1};
    out->kinds.items[out->difference] = HEAP_UNATTRIBUTED;
    return heap_replay(run, recorded, (struct heap_watcher){add_change, note_rise, out});
}

void holdings_deinit(struct holdings *holdings)
{
    profile_deinit(&holdings->profile);
    array_free(&holdings->by_stack);
    array_free(&holdings->kinds);
}
