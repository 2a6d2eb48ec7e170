#include "analyze/model/growers.h"

#include <math.h>

#include "analyze/model/leak.h"

/* Their starts divide the stretch into thirds. */
enum { THIRD = 5, PARTS = 3 * THIRD + 1 };
#define SHORTEST_S 1.0
#define SETTLING_SHARE 0.1
#define LEAVING_SHARE 0.03
#define SMALLEST_BYTES (64 * KIB)
/* Of a holder's growth: the least in each third of the time, and the most in one part. */
#define STEADY_LEAST_SHARE 0.08
#define STEADY_MOST_SHARE 0.6
/* Of the peak: the least that is listed of growth that is not steady. */
#define STEP_SHARE 0.002
#define STEP_OF_FILES_SHARE 0.2
#define FILLING_ASKED_SHARE 0.1
#define ROUGH_SHARE 0.25

const char *const trend_names[TREND_KINDS] = {"steady", "filling", "in steps", "levelled off"};

struct track {
    struct held now, at_start, at_end;
    double since_s;
    double floors[PARTS];
    double at_rise_bytes, at_peak_bytes;
};

struct tracking {
    const struct growers *growers;
    struct holders holders;
    ARRAY(struct track) tracks; /* by holder */
    double *stack_bytes;
};

static double part_s(const struct growers *growers)
{
    return (growers->to_s - growers->from_s) / PARTS;
}

/* Its present level has held until then. */
static void lower_floors(const struct growers *growers, struct track *track, double until_s)
{
    for (int part = 0; until_s > track->since_s && part < PARTS; part++) {
        double start_s = growers->from_s + part * part_s(growers);
        if (track->since_s < start_s + part_s(growers) && until_s > start_s)
            track->floors[part] = fmin(track->floors[part], track->now.resident_bytes);
    }
    track->since_s = until_s;
}

static void add_change(void *context, const struct heap_change *change)
{
    struct tracking *tracking = context;
    const struct growers *growers = tracking->growers;
    size_t position = holders_find(&tracking->holders, change->stack);
    if (position == tracking->tracks.count) {
        struct track *fresh = array_push(&tracking->tracks);
        for (int part = 0; part < PARTS; part++)
            fresh->floors[part] = INFINITY;
    }
    struct track *track = &tracking->tracks.items[position];
    lower_floors(growers, track, change->time_s);
    held_add(&track->now, &change->by);
    if (change->time_s <= growers->from_s)
        track->at_start = track->now;
    if (change->time_s <= growers->to_s)
        track->at_end = track->now;
    if (change->time_s <= growers->holdings->rise_s)
        track->at_rise_bytes = track->now.resident_bytes;
    if (change->time_s <= growers->holdings->seen_s)
        track->at_peak_bytes = track->now.resident_bytes;
    tracking->stack_bytes[change->stack] += change->by.resident_bytes;
    holders_note_size(&tracking->holders, change->stack, tracking->stack_bytes[change->stack]);
}

/* Climbing back to where it has been before is no growth. */
static enum trend trend_of(const double floors[PARTS], const double kept[PARTS])
{
    double earlier = 0;
    for (int part = 0; part < PARTS - THIRD; part++)
        earlier = fmax(earlier, floors[part]);
    double grown = kept[PARTS - 1] - kept[0];
    if (kept[PARTS - 1] - earlier < STEADY_LEAST_SHARE * grown)
        return TREND_LEVELLED;
    /* A leak may begin late, so the first third does not count. */
    if (kept[PARTS - 1 - THIRD] - kept[THIRD] < STEADY_LEAST_SHARE * grown)
        return TREND_STEPS;
    for (int part = 1; part < PARTS; part++)
        if (kept[part] - kept[part - 1] > STEADY_MOST_SHARE * grown)
            return TREND_STEPS;
    return TREND_STEADY;
}

/* Sampled holders are scaled to fit the measured total, so they move a little with each other. And
 * the job's share of a library moves as strangers load it. */
static bool is_noise(const struct track *track, const struct grower *grower, double peak_bytes)
{
    if (track->at_end.allocated_bytes <= track->at_start.allocated_bytes &&
        grower->grown_bytes < held_error_bytes(&track->at_end))
        return true;
    double least_share =
        grower->holder.kind == HEAP_MAPPED_FILES ? STEP_OF_FILES_SHARE : STEP_SHARE;
    return grower->trend > TREND_FILLING && grower->grown_bytes < least_share * peak_bytes;
}

static void add_grower(struct growers *growers, struct track *track, struct holder holder)
{
    lower_floors(growers, track, INFINITY);
    double kept[PARTS];
    memcpy(kept, track->floors, sizeof kept);
    for (int part = PARTS - 1; part-- > 0;)
        kept[part] = fmin(kept[part], kept[part + 1]);
    double grown_bytes = kept[PARTS - 1] - kept[0], length_s = (PARTS - 1) * part_s(growers);
    if (!(grown_bytes >= SMALLEST_BYTES))
        return;
    holder.held = track->at_end;
    holder.total_bytes = holder.held.resident_bytes;
    struct held added = holder.held;
    added.variance = fabs(added.variance - track->at_start.variance);
    struct grower grower = {holder, grown_bytes, grown_bytes / length_s,
                            held_error_bytes(&added) / length_s, trend_of(track->floors, kept)};
    double asked_bytes = track->at_end.allocated_bytes - track->at_start.allocated_bytes;
    if (grower.trend == TREND_STEADY && !(track->at_end.unknown_allocations > 0) &&
        asked_bytes < FILLING_ASKED_SHARE * grown_bytes)
        grower.trend = TREND_FILLING;
    if (!is_noise(track, &grower, growers->holdings->peak_bytes))
        *array_push(&growers->rows) = grower;
}

static void find_peak_holders(const struct tracking *tracking, struct growers *growers)
{
    double most_risen = 0, all_risen = 0;
    for (size_t i = 0; i < tracking->tracks.count; i++) {
        const struct track *track = &tracking->tracks.items[i];
        struct holder holder = tracking->holders.rows.items[i];
        holder.held = (struct held){track->at_peak_bytes};
        double risen = track->at_peak_bytes - track->at_rise_bytes;
        all_risen += fmax(0, risen);
        if (track->at_peak_bytes > growers->largest.held.resident_bytes)
            growers->largest = holder;
        if (risen > most_risen) {
            most_risen = risen;
            growers->last = holder;
        }
    }
    if (most_risen < all_risen / 3)
        growers->last = (struct holder){0};
}

static void widen(void *context, struct stretch stretch, double total_bytes)
{
    struct stretch *life = context;
    if (total_bytes > 0)
        *life = (struct stretch){fmin(life->start_s, stretch.start_s), stretch.end_s};
}

/* The leak test knows when the job has settled in and when it winds down, but not for one role. */
static struct error *find_stretch(struct run *run, struct growers *growers)
{
    struct leak leak = {.growth.from_s = NAN};
    if (!run->role)
        TRY(leak_find(run, &leak));
    struct stretch stretch = {leak.growth.from_s, leak.growth.to_s};
    if (isnan(stretch.start_s)) {
        struct stretch life = {INFINITY, -INFINITY}, asked = run_extent(run);
        TRY(heap_replay(run, (size_t)growers->holdings->difference,
                        (struct heap_watcher){NULL, widen, &life}));
        double start_s = fmax(life.start_s, asked.start_s), end_s = fmin(life.end_s, asked.end_s);
        stretch = (struct stretch){start_s + SETTLING_SHARE * (end_s - start_s),
                                   end_s - LEAVING_SHARE * (end_s - start_s)};
    }
    if (stretch.end_s - stretch.start_s >= SHORTEST_S) {
        growers->from_s = stretch.start_s;
        growers->to_s = stretch.end_s;
    }
    return NULL;
}

static int by_rate(const void *left, const void *right)
{
    const struct grower *a = left, *b = right;
    int order = COMPARE(fmin(a->trend, TREND_STEPS), fmin(b->trend, TREND_STEPS));
    order = order ? order : COMPARE(b->bytes_per_s, a->bytes_per_s);
    return order ? order : COMPARE(a->holder.stack, b->holder.stack);
}

struct error *growers_read(struct run *run, const struct holdings *holdings, enum holder_key key,
                           struct growers *out)
{
    *out = (struct growers){holdings, key, NAN, NAN};
    if (!holdings->exist)
        return NULL;
    TRY(find_stretch(run, out));
    AUTO_FREE double *stack_bytes = allocate(holdings->by_stack.count, sizeof *stack_bytes);
    struct tracking tracking = {out, .stack_bytes = stack_bytes};
    holders_init(holdings, key, &tracking.holders);
    struct error *error = heap_replay(run, (size_t)holdings->difference,
                                      (struct heap_watcher){add_change, NULL, &tracking});
    for (size_t i = 0; i < tracking.tracks.count; i++)
        add_grower(out, &tracking.tracks.items[i], tracking.holders.rows.items[i]);
    array_sort(&out->rows, by_rate);
    find_peak_holders(&tracking, out);
    holders_deinit(&tracking.holders);
    array_free(&tracking.tracks);
    return error;
}

void growers_deinit(struct growers *growers)
{
    array_free(&growers->rows);
}

const struct grower *growers_fastest(const struct growers *growers)
{
    const struct grower *fastest = NULL;
    array_each (grower, &growers->rows)
        if (grower->trend <= TREND_FILLING &&
            (!fastest || grower->bytes_per_s > fastest->bytes_per_s))
            fastest = grower;
    return fastest;
}

bool growers_is_rough(const struct grower *grower)
{
    return grower->error_bytes_per_s > ROUGH_SHARE * grower->bytes_per_s;
}
