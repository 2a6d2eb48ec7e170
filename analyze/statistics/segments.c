#include "analyze/statistics/segments.h"

#include <math.h>

#include "analyze/statistics/summary.h"

enum { SHORTEST = 3, SHORTEST_LINE = 10, DEEPEST = 7, ALL_PAIRS_UP_TO = 128, LAGS = 4 };
/* In units of the noise. */
#define ERROR_CAP 3.5
#define STEP_PENALTY 7.5
#define SLOPE_PENALTY 5.0
#define OUTLIER_DISTANCE 4.5
#define QUIETEST_NOISE 0.002

struct fit {
    const double *values;
    double smallest_step, penalty_scale;
    struct segments *out;
};

static double error_of(const struct fit *fit, size_t index, double expected)
{
    return fmin(fabs(fit->values[index] - expected) / fit->out->noise, ERROR_CAP);
}

static double cost_of(const struct fit *fit, const struct segment *segment)
{
    double cost = segment->slope ? SLOPE_PENALTY * fit->penalty_scale : 0;
    for (size_t i = segment->first; i < segment->first + segment->count; i++)
        cost += error_of(fit, i, segment_at(segment, i));
    return cost;
}

/* Theil and Sen's line. A long history uses only pairs at a few distances. */
static struct segment line_through(const double *values, size_t first, size_t count)
{
    number_array found = {0};
    size_t stride = count <= ALL_PAIRS_UP_TO ? 1 : count / (LAGS + 1);
    for (size_t lag = stride; lag < count; lag += stride)
        for (size_t i = first; i + lag < first + count; i++)
            *array_push(&found) = (values[i + lag] - values[i]) / (double)lag;
    struct segment line = {first, count, 0, numbers_median(found.items, found.count)};
    for (size_t i = 0; i < count; i++)
        found.items[i] = values[first + i] - line.slope * (double)i;
    line.level = numbers_median(found.items, count);
    array_free(&found);
    return line;
}

static double middle_of_three(const double *three)
{
    return fmax(fmin(three[0], three[1]), fmin(fmax(three[0], three[1]), three[2]));
}

/* Where the means on the two sides differ most, with lone outliers smoothed away. */
static size_t rough_split(const double *values, size_t count)
{
    double total = 0, left = 0, best = -1;
    size_t split = SHORTEST;
    for (size_t i = 1; i + 1 < count; i++)
        total += middle_of_three(values + i - 1);
    for (size_t i = 1; i + SHORTEST < count; i++) {
        left += middle_of_three(values + i - 1);
        double before = (double)i, after = (double)(count - 2 - i);
        double gain = before * after * pow(left / before - (total - left) / after, 2);
        if (i + 1 >= SHORTEST && gain > best) {
            best = gain;
            split = i + 1;
        }
    }
    return split;
}

/* The index of the first value after the likeliest step. */
static size_t find_split(const struct fit *fit, size_t first, size_t count)
{
    size_t split = first + rough_split(fit->values + first, count), end = first + count;
    for (int round = 0; round < 2; round++) {
        double before = numbers_median(fit->values + first, split - first),
               after = numbers_median(fit->values + split, end - split);
        double cost = 0, best = INFINITY;
        for (size_t i = first; i + SHORTEST < end; i++) {
            cost += error_of(fit, i, before) - error_of(fit, i, after);
            if (i + 1 >= first + SHORTEST && cost < best) {
                best = cost;
                split = i + 1;
            }
        }
    }
    return split;
}

/* Appends the best account of a stretch, and returns its cost. A split is judged only once its
 * halves have been, since a change that was later undone takes two steps to show. */
static double explain(const struct fit *fit, size_t first, size_t count, int depth)
{
    struct segment whole = {first, count, numbers_median(fit->values + first, count), 0};
    if (count >= SHORTEST_LINE) {
        struct segment line = line_through(fit->values, first, count);
        if (fabs(line.slope) * (double)count >= 1.5 * fit->smallest_step &&
            cost_of(fit, &line) < cost_of(fit, &whole))
            whole = line;
    }
    double cost = cost_of(fit, &whole);
    size_t mark = fit->out->parts.count;
    if (count >= 2 * SHORTEST && depth < DEEPEST) {
        size_t split = find_split(fit, first, count);
        double parted = explain(fit, first, split - first, depth + 1);
        size_t border = fit->out->parts.count;
        parted += explain(fit, split, first + count - split, depth + 1) +
                  STEP_PENALTY * fit->penalty_scale;
        const struct segment *after = &fit->out->parts.items[border];
        bool matters = fabs(after->level - segment_at(after - 1, split)) >= fit->smallest_step ||
                       fit->out->parts.count > mark + 2 || after->slope || after[-1].slope;
        if (parted < cost && matters)
            return parted;
    }
    fit->out->parts.count = mark;
    *array_push(&fit->out->parts) = whole;
    return cost;
}

/* From the changes between neighbours, which neither steps nor drift much affect. */
static double noise_of(const double *values, size_t count)
{
    AUTO_FREE double *changes = allocate(count, sizeof *changes);
    for (size_t i = 0; i + 1 < count; i++)
        changes[i] = fabs(values[i + 1] - values[i]);
    return fmax(numbers_median(changes, count - 1) * 1.4826 / M_SQRT2, QUIETEST_NOISE);
}

void segments_fit(const double *values, size_t count, double smallest_step, struct segments *out)
{
    *out = (struct segments){0};
    if (!count)
        return;
    out->noise = noise_of(values, count);
    /* A longer history offers chance more places. */
    explain(&(struct fit){values, smallest_step, fmax(1, log((double)count) / log(80)), out}, 0,
            count, 0);
}

bool segments_is_outlier(const struct segments *segments, const struct segment *segment,
                         const double *values, size_t index)
{
    return fabs(values[index] - segment_at(segment, index)) >
           fmax(OUTLIER_DISTANCE * segments->noise, 0.03);
}
