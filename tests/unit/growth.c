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

RUN_TESTS(CASE(leaks_are_measured), CASE(nothing_else_is_a_leak))
