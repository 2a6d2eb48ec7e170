#include "writer/reduce/growth.h"

#include <math.h>

enum { PARTS = 8 };
#define FIRST_WIDTH_S 0.01
#define SHORTEST_S 1.5
/* Programs settle in at first, and free things on their way out. */
#define SETTLING_SHARE 0.1
#define LEAVING_SHARE 0.03
#define WINDING_DOWN_SHARE 0.2
#define SMALLEST_BYTES MIB
#define SMALLEST_SHARE 0.01
#define STUDENT_T 2.447 /* 95%, for the rates between PARTS floors */

static struct level lower(struct level a, struct level b)
{
    return !a.bytes || (b.bytes && b.bytes < a.bytes) ? b : a;
}

double growth_level(const union cell *row)
{
    return row[METRIC_MEMORY].number - known_or(row[METRIC_SPIKE].number, 0) -
           known_or(row[METRIC_FILE].number, 0);
}

void growth_add(void *context, enum table_id table, const union cell *row)
{
    struct growth *growth = context;
    struct level level = {row[TREE_TIME].number, growth_level(row)};
    if (table != TABLE_TREE || !(level.bytes > 0) || !isfinite(level.time_s) ||
        level.time_s < growth->end_s)
        return;
    if (!growth->width_s)
        *growth = (struct growth){level.time_s, FIRST_WIDTH_S};
    for (; level.time_s - growth->start_s >= GROWTH_BUCKETS * growth->width_s; growth->width_s *= 2)
        for (size_t i = 0; i < GROWTH_BUCKETS; i++)
            growth->lowest[i] = 2 * i < GROWTH_BUCKETS
                                    ? lower(growth->lowest[2 * i], growth->lowest[2 * i + 1])
                                    : (struct level){0};
    struct level *bucket = &growth->lowest[(size_t)fmin(
        (level.time_s - growth->start_s) / growth->width_s, GROWTH_BUCKETS - 1)];
    *bucket = lower(*bucket, level);
    growth->end_s = level.time_s;
}

static double slope(const struct level *levels, size_t count)
{
    double mean_s = 0, across = 0, square = 0;
    for (size_t i = 0; i < count; i++)
        mean_s += levels[i].time_s / (double)count;
    for (size_t i = 0; i < count; i++) {
        across += (levels[i].time_s - mean_s) * levels[i].bytes;
        square += pow(levels[i].time_s - mean_s, 2);
    }
    return across / square;
}

/* The floor of each part, and then the last level. */
static void find_floors(const struct level *levels, size_t count, struct level floors[PARTS + 1])
{
    for (size_t i = 0; i + 1 < count; i++)
        floors[i * PARTS / (count - 1)] = lower(floors[i * PARTS / (count - 1)], levels[i]);
    floors[PARTS] = levels[count - 1];
}

/* One part may have had no sample between two teeth, or one in a dip. It is then put on the line
 * between its neighbours, if they rise. A floor that merely stands still is left as it is. */
static void mend_one_floor(struct level floors[PARTS])
{
    double usual_rise = (floors[PARTS - 1].bytes - floors[0].bytes) / (PARTS - 1), most = 0;
    struct level *odd = NULL;
    double mended = 0;
    for (struct level *floor = floors + 1; floor < floors + PARTS - 1; floor++) {
        struct level before = floor[-1], after = floor[1];
        double outside = fmax(before.bytes - floor->bytes, floor->bytes - after.bytes);
        double on_line = before.bytes + (after.bytes - before.bytes) *
                                            (floor->time_s - before.time_s) /
                                            (after.time_s - before.time_s);
        if (after.bytes - before.bytes > usual_rise && outside > usual_rise / 4 &&
            fabs(floor->bytes - on_line) > most) {
            most = fabs(floor->bytes - on_line);
            odd = floor;
            mended = on_line;
        }
    }
    if (odd)
        odd->bytes = mended;
}

/* A leak is no less one because its process ended a little before the job did. */
static size_t before_winding_down(const struct level *levels, size_t count)
{
    double most = 0;
    for (size_t i = 0; i < count; i++)
        most = fmax(most, levels[i].bytes);
    size_t end = count;
    while (end && levels[end - 1].bytes < most - (most - levels[0].bytes) / 4)
        end--;
    bool rises_again = end < count && levels[count - 1].bytes > 1.05 * levels[end].bytes;
    return end && !rises_again &&
                   levels[count - 1].time_s - levels[end - 1].time_s <
                       WINDING_DOWN_SHARE * (levels[count - 1].time_s - levels[0].time_s)
               ? end
               : count;
}

struct growth_figures growth_find(const struct growth *growth, double startup_s)
{
    double length_s = growth->end_s - growth->start_s,
           from_s = growth->start_s + SETTLING_SHARE * length_s;
    /* A job that first idles near its end was at work, not starting up, until then. */
    if (startup_s > from_s && startup_s < growth->start_s + length_s / 2)
        from_s = startup_s;
    struct level levels[GROWTH_BUCKETS], floors[PARTS + 1] = {0};
    size_t count = 0;
    for (const struct level *level = growth->lowest; level < growth->lowest + GROWTH_BUCKETS;
         level++)
        if (level->bytes && level->time_s >= from_s &&
            level->time_s <= growth->end_s - LEAVING_SHARE * length_s)
            levels[count++] = *level;
    count = before_winding_down(levels, count);
    if (count <= PARTS || levels[count - 1].time_s - levels[0].time_s < SHORTEST_S)
        return (struct growth_figures){NAN, NAN, NAN, NAN, NAN, NAN};
    struct growth_figures figures = {
        0, NAN, NAN, levels[0].time_s, levels[count - 1].time_s, levels[count - 1].bytes};
    find_floors(levels, count, floors);
    mend_one_floor(floors);
    /* Teeth would tilt a line through all the levels, and the last level may be on one. */
    double rate = slope(floors, PARTS), scatter = 0;
    for (size_t i = 0; i < PARTS; i++) {
        double own =
            (floors[i + 1].bytes - floors[i].bytes) / (floors[i + 1].time_s - floors[i].time_s);
        if (!(own > (i < PARTS - 2 ? 0 : rate / 3)))
            return figures;
        if (i < PARTS - 1)
            scatter += pow(own - rate, 2) / (PARTS - 2) / (PARTS - 1);
    }
    double grown =
        fmin(rate * (figures.to_s - figures.from_s), floors[PARTS - 1].bytes - floors[0].bytes);
    if (grown < fmax(SMALLEST_BYTES, SMALLEST_SHARE * floors[0].bytes))
        return figures;
    figures.bytes_per_s = rate;
    figures.low_bytes_per_s = fmax(0, rate - STUDENT_T * sqrt(scatter));
    figures.high_bytes_per_s = rate + STUDENT_T * sqrt(scatter);
    return figures;
}
