/* How often the verdicts are right, in seeded simulations of 80 nights with 2.5% noise and one
 * night in twenty 40% slow. */
#include "tests/unit/unit.h"

#include "analyze/history/change.h"
#include "analyze/history/trend.h"
#include "analyze/statistics/summary.h"

enum { NIGHTS = 80, TRIALS = 1000 };

static double uniform(uint64_t *seed)
{
    return (draw(seed, 1 << 30) + 1.0) / (1 << 30);
}

static double noisy(uint64_t *seed, double level)
{
    double radius = sqrt(-2 * log(uniform(seed)));
    return level * (1 + 0.025 * radius * cos(2 * M_PI * draw(seed, 1 << 30) / (1 << 30)));
}

static double night(uint64_t *seed, double level)
{
    double value = noisy(seed, level);
    return draw(seed, 20) ? value : value * 1.4;
}

/* Each night's run has its number as its id. */
static void find_events(const double *values, json_t *rows)
{
    static struct entry entries[NIGHTS], *pointers[NIGHTS];
    static struct short_text ids[NIGHTS];
    for (int i = 0; i < NIGHTS; i++) {
        ids[i] = short_text_format("%d", i);
        *(pointers[i] = &entries[i]) =
            (struct entry){.id = ids[i].text, .commit = "", .started_s = 86400.0 * i};
        entries[i].metrics[METRIC_WALL] = values[i];
    }
    AUTO_HISTORY struct history history;
    history_fit(&(entry_list){pointers, NIGHTS}, "wall_s", &history);
    history_add_events(&history, "wall_s", rows);
}

static long night_at(const json_t *row, const char *key)
{
    return strtol(json_text_at(row, key), NULL, 10);
}

/* The share of histories that give exactly the true account: nothing, a step or a drift. */
static double share_right(double step, double drift)
{
    uint64_t seed = 11;
    int right = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        int first_bad = 10 + (int)draw(&seed, NIGHTS - 20);
        double values[NIGHTS];
        for (int i = 0; i < NIGHTS; i++)
            values[i] = night(&seed, (i >= first_bad ? 1 + step : 1) * pow(1 + drift, i));
        AUTO_JSON json_t *rows = json_array();
        find_events(values, rows);
        const json_t *row = json_array_get(rows, 0);
        if (json_array_size(rows) != (step || drift))
            continue;
        right += !row || (text_equal(json_text_at(row, "kind"), step ? "step" : "drift") &&
                          (drift || labs(night_at(row, "id") - first_bad) <= 2));
    }
    print_message("step %g, drift %g: %d of %d right\n", step, drift, right, TRIALS);
    return (double)right / TRIALS;
}

TEST(flat_histories_raise_no_alarm)
{
    assert_true(share_right(0, 0) >= 0.999);
}

TEST(a_step_is_placed_within_two_runs)
{
    assert_true(share_right(0.08, 0) >= 0.95);
}

TEST(drift_is_called_drift)
{
    assert_true(share_right(0, 0.002) >= 0.95);
}

enum outliers { ALL_ALIKE, ANY_SIZE, ONE_JUST_BEFORE, ONE_JUST_AFTER };

static double night_with(uint64_t *seed, double level, enum outliers outliers, int since_step)
{
    if ((outliers == ONE_JUST_BEFORE && since_step == -1) ||
        (outliers == ONE_JUST_AFTER && since_step == 0))
        return noisy(seed, level * 1.4);
    if (outliers != ANY_SIZE)
        return night(seed, level);
    return noisy(seed, draw(seed, 10) ? level : level * (1 + 0.6 * uniform(seed)));
}

struct ranges {
    double held, held_if_found, median_width;
};

static struct ranges ranges_of(double step, enum outliers outliers)
{
    static const char *const names[] = {"alike", "of any size", "just before", "just after"};
    uint64_t seed = 17;
    int held = 0;
    AUTO_NUMBERS number_array widths = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        int first_bad = 10 + (int)draw(&seed, NIGHTS - 20);
        double values[NIGHTS];
        for (int i = 0; i < NIGHTS; i++)
            values[i] = night_with(&seed, i >= first_bad ? 1 + step : 1, outliers, i - first_bad);
        AUTO_JSON json_t *rows = json_array();
        find_events(values, rows);
        /* Only the largest step counts, so that several ranges cannot raise the score. */
        const json_t *row, *largest = NULL;
        size_t i;
        json_array_foreach (rows, i, row)
            if (text_equal(json_text_at(row, "kind"), "step") &&
                (!largest || fabs(json_number_at(row, "change_percent")) >
                                 fabs(json_number_at(largest, "change_percent"))))
                largest = row;
        if (!largest)
            continue;
        *array_push(&widths) = json_number_at(largest, "range_runs");
        held += night_at(largest, "earliest_id") <= first_bad &&
                first_bad <= night_at(largest, "latest_id");
    }
    double width = numbers_median(widths.items, widths.count);
    print_message("step %g, outliers %s: %zu of %d found, %d in a range of %g runs (mean %.1f)\n",
                  step, names[outliers], widths.count, TRIALS, held, width,
                  numbers_mean(widths.items, widths.count));
    return (struct ranges){(double)held / TRIALS, (double)held / (double)widths.count, width};
}

TEST(a_narrow_range_holds_the_step)
{
    for (enum outliers outliers = ALL_ALIKE; outliers <= ONE_JUST_AFTER; outliers++) {
        struct ranges ranges = ranges_of(0.08, outliers);
        assert_true(ranges.held >= 0.95 && ranges.median_width <= 3);
    }
}

TEST(the_range_suits_the_size_of_the_step)
{
    assert_true(ranges_of(0.05, ALL_ALIKE).held_if_found >= 0.95);
    struct ranges clear = ranges_of(0.2, ALL_ALIKE);
    assert_true(clear.held >= 0.95 && clear.median_width == 1);
    /* As high as the outliers are. */
    assert_true(ranges_of(0.4, ALL_ALIKE).held >= 0.95);
}

static double share_changed(double factor)
{
    uint64_t seed = 5;
    int changed = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        AUTO_NUMBERS number_array base = {0}, new = {0};
        for (int i = 0; i < 10; i++) {
            *array_push(&base) = night(&seed, 1);
            *array_push(&new) = night(&seed, factor);
        }
        struct change change = change_between(&base, &new, AGGREGATE_MEDIAN);
        const char *verdict = change_verdict(&change, SMALLEST_CHANGE_PERCENT, false);
        changed += text_equal(verdict, "worse") || (factor == 1 && text_equal(verdict, "better"));
    }
    print_message("factor %g: %d of %d called changed\n", factor, changed, TRIALS);
    return (double)changed / TRIALS;
}

TEST(ten_runs_a_side)
{
    assert_true(share_changed(1) <= 0.05);
    assert_true(share_changed(1.1) >= 0.95);
}

RUN_TESTS(CASE(flat_histories_raise_no_alarm), CASE(a_step_is_placed_within_two_runs),
          CASE(drift_is_called_drift), CASE(a_narrow_range_holds_the_step),
          CASE(the_range_suits_the_size_of_the_step), CASE(ten_runs_a_side))
