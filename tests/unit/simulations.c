/* How often the verdicts are right, in seeded simulations of 80 nights with 2.5% noise and one
 * night in twenty 40% slow. */
#include "tests/unit/unit.h"

#include "analyze/history/change.h"
#include "analyze/history/trend.h"

enum { NIGHTS = 80, TRIALS = 1000 };

static double night(uint64_t *seed, double level)
{
    double radius = sqrt(-2 * log((draw(seed, 1 << 30) + 1.0) / (1 << 30)));
    double noise = radius * cos(2 * M_PI * draw(seed, 1 << 30) / (1 << 30));
    return level * (1 + 0.025 * noise) * (draw(seed, 20) ? 1 : 1.4);
}

/* The share of histories that give exactly the true account: nothing, a step or a drift. */
static double share_right(double step, double drift)
{
    static struct entry entries[NIGHTS], *pointers[NIGHTS];
    static struct short_text ids[NIGHTS];
    uint64_t seed = 11;
    int right = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        int first_bad = 10 + (int)draw(&seed, NIGHTS - 20);
        for (int i = 0; i < NIGHTS; i++) {
            ids[i] = short_text_format("%d", i);
            *(pointers[i] = &entries[i]) =
                (struct entry){.id = ids[i].text, .commit = "", .started_s = 86400.0 * i};
            entries[i].metrics[METRIC_WALL] =
                night(&seed, (i >= first_bad ? 1 + step : 1) * pow(1 + drift, i));
        }
        AUTO_HISTORY struct history history;
        AUTO_JSON json_t *rows = json_array();
        history_fit(&(entry_list){pointers, NIGHTS}, "wall_s", &history);
        history_add_events(&history, "wall_s", rows);
        const json_t *row = json_array_get(rows, 0);
        if (json_array_size(rows) != (step || drift))
            continue;
        right +=
            !row || (text_equal(json_text_at(row, "kind"), step ? "step" : "drift") &&
                     (drift || labs(strtol(json_text_at(row, "id"), NULL, 10) - first_bad) <= 2));
    }
    print_message("step %g, drift %g: %d of %d right\n", step, drift, right, TRIALS);
    return (double)right / TRIALS;
}

TEST(flat_histories_raise_no_alarm)
{
    assert_true(share_right(0, 0) >= 0.98);
}

TEST(a_step_is_placed_within_two_runs)
{
    assert_true(share_right(0.08, 0) >= 0.95);
}

TEST(drift_is_called_drift)
{
    assert_true(share_right(0, 0.002) >= 0.95);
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
          CASE(drift_is_called_drift), CASE(ten_runs_a_side))
