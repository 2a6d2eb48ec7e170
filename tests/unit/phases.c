/* When a run has a startup, from made-up rates of CPU use. */
#include "tests/unit/unit.h"

#include "writer/reduce/phases.h"

struct stretch {
    double seconds, cores;
};

/* The list ends with a stretch of no length. */
static double startup_of(const struct stretch *stretches)
{
    struct phases phases;
    union cell row[TREE_COLUMNS] = {0};
    phases_init(&phases, IDLE_BELOW_PERCENT);
    phases_add(&phases, TABLE_TREE, row);
    /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Branch): it misreads a compound literal */
    for (; stretches->seconds; stretches++) {
        for (long i = 0; i < lround(stretches->seconds * 10); i++) {
            row[TREE_TIME].number += 0.1;
            row[METRIC_CPU].number += 0.1 * stretches->cores;
            phases_add(&phases, TABLE_TREE, row);
        }
    }
    phases_finish(&phases);
    struct idle_figures figures = phases_idle_figures(&phases);
    phases_deinit(&phases);
    assert_true(figures.share > 0);
    return figures.startup_s;
}

TEST(a_dip_in_steady_work_ends_no_startup)
{
    assert_true(isnan(startup_of((struct stretch[]){{31.7, 1}, {1.5, 0}, {27, 1}, {0}})));
    assert_true(isnan(startup_of((struct stretch[]){{31.7, 0.06}, {1.5, 0.045}, {9, 0.06}, {0}})));
    assert_true(isnan(startup_of((struct stretch[]){{31.7, 0.055}, {8, 0.045}, {0}})));
}

TEST(a_job_that_settles_has_a_startup)
{
    assert_near(startup_of((struct stretch[]){{31.7, 1}, {1.5, 0}, {0}}), 31.7, 0.15);
    assert_near(startup_of((struct stretch[]){{5, 1}, {20, 0.01}, {30, 1}, {0}}), 5, 0.15);
    assert_near(startup_of((struct stretch[]){{5, 1}, {2, 0.01}, {60, 0.2}, {0}}), 5, 0.15);
    assert_near(startup_of((struct stretch[]){{5, 0.04}, {0}}), 0, 0.15);
}

RUN_TESTS(CASE(a_dip_in_steady_work_ends_no_startup), CASE(a_job_that_settles_has_a_startup))
