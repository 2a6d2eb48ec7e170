/* Only a floor that keeps rising is a leak. */
#include "tests/unit/unit.h"

#include "writer/reduce/growth.h"

enum shape { LEAK, FLAT, PLATEAU, LATE_PLATEAU, CACHE, SAWTOOTH, STEP, LEAKY_SAWTOOTH, ENDS_EARLY };

static double rate_mib(enum shape shape, double period_s)
{
    struct growth growth = {0};
    union cell row[TREE_COLUMNS];
    uint64_t seed = 1;
    schema_blank_row(TABLE_TREE, row);
    for (int i = 1; i <= 10000; i++) {
        double t = i / 10.0, tooth = 3 * fmod(t, period_s);
        const double mib[] = {t,
                              0,
                              fmin(t, 500),
                              fmin(t, 850),
                              300 * (1 - exp(-t / 200)),
                              tooth,
                              t > 600 ? 80 : 0,
                              t + tooth,
                              t < 880 ? t : 0};
        row[TREE_TIME].number = t;
        row[METRIC_MEMORY].number = (100 + mib[shape] + draw(&seed, 100) / 200.0) * MIB;
        growth_add(&growth, TABLE_TREE, row);
    }
    return growth_find(&growth, NAN).bytes_per_s / MIB;
}

TEST(leaks_are_measured)
{
    assert_near(rate_mib(LEAK, 1), 1, 0.01);
    assert_near(rate_mib(ENDS_EARLY, 1), 1, 0.01);
    assert_near(rate_mib(LEAKY_SAWTOOTH, 20), 1, 0.05);
}

TEST(nothing_else_is_a_leak)
{
    for (enum shape shape = FLAT; shape <= STEP; shape++)
        for (int period_s = 7; period_s < 600; period_s += 13)
            assert_near(rate_mib(shape, period_s), 0, 0);
}

enum upset { NONE, STRANGER, DIP, LONG_TOOTH };

/* 20 s at 10 Hz, with a 40 MiB temporary in a third of the samples. */
static double toothed_rate_mib(double (*floor_mib)(double), enum upset upset, uint64_t seed)
{
    struct growth growth = {0};
    union cell row[TREE_COLUMNS];
    schema_blank_row(TABLE_TREE, row);
    for (int i = 1; i <= 200; i++) {
        double t = i / 10.0, file = upset == STRANGER && fmod(t, 7) > 4 ? 7 : 11;
        bool has_tooth = draw(&seed, 3) == 0 || (upset == LONG_TOOTH && t > 7 && t < 11.5);
        double dip = upset == DIP && i == 100 ? 5 : 0;
        row[TREE_TIME].number = t;
        row[METRIC_FILE].number = file * MIB;
        row[METRIC_MEMORY].number = (file + floor_mib(t) + (dip ? -dip : 40 * has_tooth)) * MIB;
        growth_add(&growth, TABLE_TREE, row);
    }
    return growth_find(&growth, NAN).bytes_per_s / MIB;
}

static double climbing(double t)
{
    return 13 + 0.45 * t;
}

static double filling_a_window(double t)
{
    return 13 + 6 * fmin(t, 14);
}

static double in_two_steps(double t)
{
    return 13 + 20 * (t > 6) + 20 * (t > 15);
}

TEST(a_climb_shows_under_a_sawtooth)
{
    for (uint64_t seed = 1; seed <= 50; seed++)
        for (enum upset upset = NONE; upset <= LONG_TOOTH; upset++) {
            assert_near(toothed_rate_mib(climbing, upset, seed), 0.45, 0.02);
            assert_near(toothed_rate_mib(filling_a_window, upset, seed), 0, 0);
            assert_near(toothed_rate_mib(in_two_steps, upset, seed), 0, 0);
        }
}

RUN_TESTS(CASE(leaks_are_measured), CASE(a_climb_shows_under_a_sawtooth),
          CASE(nothing_else_is_a_leak))
