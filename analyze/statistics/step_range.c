#include "analyze/statistics/step_range.h"

#include <math.h>

#include "analyze/statistics/summary.h"

enum { FARTHEST = 100, MOST_OUTLIERS = 64 };
#define RANGE_SHARE 0.95
/* Of Student's distribution: real noise has longer tails than a bell's. */
#define FREEDOM 8.0
/* For a value of any size: one run in 50, spread over a factor of e. */
#define STRAY_DENSITY 0.02

struct noise {
    double scale;
    number_array outliers; /* how far the latest ones lie from their parts */
    double outlier_share;  /* of all values, for each of those */
};

static struct noise noise_of(const struct segments *segments, const double *values)
{
    struct noise noise = {segments->noise};
    size_t seen = 0;
    for (size_t part = segments->parts.count; part-- > 0;) {
        const struct segment *segment = &segments->parts.items[part];
        for (size_t i = segment->first + segment->count;
             i-- > segment->first && noise.outliers.count < MOST_OUTLIERS; seen++)
            if (segments_is_outlier(segments, segment, values, i))
                *array_push(&noise.outliers) = values[i] - segment_at(segment, i);
    }
    noise.outlier_share = 1 / (double)seen;
    return noise;
}

static double bell(double distance, double scale)
{
    return pow(1 + pow(distance / scale, 2) / FREEDOM, -(FREEDOM + 1) / 2) /
           (scale * sqrt(2 * M_PI));
}

/* Where slow nights are as slow as the step is high, a value at the new level proves less. */
static double density(const struct noise *noise, double distance)
{
    double sum = bell(distance, noise->scale) + STRAY_DENSITY;
    array_each (outlier, &noise->outliers)
        /* An outlier is no evidence for itself. */
        if (*outlier != distance)
            sum += noise->outlier_share * bell(distance - *outlier, noise->scale * M_SQRT2);
    return sum;
}

/* The chance of each place from `low` to `high`, which add up to 1. */
static void weigh(const struct noise *noise, const double *values, const struct segment *after,
                  size_t low, size_t high, number_array *chances)
{
    double logarithm = 0, top = 0, total = 0;
    for (size_t i = low; i <= high; i++) {
        *array_push(chances) = logarithm;
        top = fmax(top, logarithm);
        logarithm += log(density(noise, values[i] - segment_at(after - 1, i)) /
                         density(noise, values[i] - segment_at(after, i)));
    }
    array_each (chance, chances) {
        *chance = exp(*chance - top);
        total += *chance;
    }
    array_each (chance, chances)
        *chance /= total;
}

/* The narrowest stretch around `place` that has enough of the chances; of those, the likeliest. */
static void narrowest(const number_array *chances, size_t place, size_t *first, size_t *last)
{
    *first = 0;
    *last = chances->count - 1;
    double best = 0;
    for (size_t from = 0; from <= place; from++) {
        size_t to = from;
        double sum = chances->items[from];
        while ((to < place || sum < RANGE_SHARE) && to + 1 < chances->count)
            sum += chances->items[++to];
        if (sum >= RANGE_SHARE &&
            (to - from < *last - *first || (to - from == *last - *first && sum > best))) {
            *first = from;
            *last = to;
            best = sum;
        }
    }
}

static void move_border(struct segment *after, size_t place)
{
    size_t end = after->first + after->count;
    after->level = segment_at(after, place);
    after->first = place;
    after->count = end - place;
    after[-1].count = place - after[-1].first;
}

static void locate(const struct segments *segments, const struct noise *noise, const double *values,
                   struct segment *after)
{
    size_t low = after[-1].count > FARTHEST ? after->first - FARTHEST : after[-1].first + 1,
           high = after->first + (after->count > FARTHEST ? FARTHEST : after->count - 1);
    AUTO_NUMBERS number_array chances = {0};
    weigh(noise, values, after, low, high, &chances);
    size_t place = after->first;
    for (size_t i = low; i <= high; i++)
        if (chances.items[i - low] > chances.items[place - low])
            place = i;
    /* The run that is named must itself show the new level. */
    while (place < high && segments_is_outlier(segments, after, values, place))
        place++;
    narrowest(&chances, place - low, &after->earliest, &after->latest);
    after->earliest += low;
    after->latest += low;
    move_border(after, place);
}

void step_ranges_find(struct segments *segments, const double *values, double smallest_step)
{
    struct noise noise = noise_of(segments, values);
    array_each (part, &segments->parts) {
        part->earliest = part->latest = part->first;
        part->is_step =
            part->first && fabs(part->level - segment_at(part - 1, part->first)) >= smallest_step;
        if (part->is_step)
            locate(segments, &noise, values, part);
    }
    array_free(&noise.outliers);
}
