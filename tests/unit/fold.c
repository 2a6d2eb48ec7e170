/* Folding keeps every total, on each side of every edge. */
#include "tests/unit/unit.h"

#include "sampler/stacks/rate.h"
#include "writer/reduce/fold.h"

enum { THREADS = 4, STACKS = 30, SECONDS = 600, HZ = 100, SPANS = 7, ALLOWANCE = 6000 };

struct totals {
    double seconds[2 * SPANS + 1][THREADS][STACKS];
    size_t rows;
};

static double edge_s(int edge)
{
    return 31.0625 + 37.25 * edge;
}

static void add_up(void *context, enum table_id table, const union cell *row)
{
    struct totals *totals = context;
    struct stack_sample sample;
    if (table != TABLE_STACK_SAMPLES)
        return;
    assert_true(stack_sample_from_row(row, STACKS, &sample));
    int segment = 0;
    while (segment < 2 * SPANS && edge_s(segment) < sample.end_s)
        segment++;
    assert_true(segment == 0 || sample.start_s > edge_s(segment - 1));
    totals->seconds[segment][sample.tid][sample.stack] += sample.seconds;
    totals->rows++;
}

static void feed(row_visitor *visit, void *context)
{
    uint64_t seed = 3;
    union cell row[STACK_SAMPLE_COLUMNS];
    for (int tick = 1; tick <= SECONDS * HZ; tick++) {
        for (pid_t tid = 0; tid < THREADS; tid++) {
            double time_s = (double)tick / HZ;
            long stack = draw(&seed, 1 + draw(&seed, STACKS));
            stack_sample_to_row(&(struct stack_sample){.start_s = time_s,
                                                       .end_s = time_s,
                                                       .seconds = (1 + draw(&seed, 3)) / 128.0,
                                                       .stack = stack,
                                                       .file = NO_ROW,
                                                       .tid = tid,
                                                       .activity = ACTIVITY_CPU},
                                row);
            visit(context, TABLE_STACK_SAMPLES, row);
        }
    }
    for (int span = 0; span < SPANS; span++)
        visit(context, TABLE_SPANS,
              (union cell[SPAN_COLUMNS]){
                  [SPAN_TIME] = {edge_s(2 * span + 1)}, [SPAN_DURATION] = {edge_s(1) - edge_s(0)}});
}

TEST(totals_stay_equal_within_every_span)
{
    static struct totals before, after;
    struct fold fold;
    feed(add_up, &before);
    fold_init(&fold, ALLOWANCE, IDLE_BELOW_PERCENT);
    feed(fold_survey, &fold);
    assert_true(fold_start(&fold, (struct row_sink){add_up, &after}));
    feed(fold_add, &fold);
    fold_finish(&fold);
    fold_deinit(&fold);
    assert_memory_equal(before.seconds, after.seconds, sizeof before.seconds);
    assert_int_equal(before.rows, THREADS * SECONDS * HZ);
    assert_in_range(after.rows, ALLOWANCE / 2, 3 * ALLOWANCE / 2 + THREADS * STACKS);
}

TEST(the_rate_falls_only_for_old_runs_of_many_threads)
{
    assert_near(stack_rate_hz(100, 30 * DAY_S, 1.1), 100, 0);
    assert_near(stack_rate_hz(100, 150, 128), 100, 0);
    assert_near(stack_rate_hz(100, 600, 128), 25, 0);
    assert_near(stack_rate_hz(100, DAY_S, 128), 1.5625, 0);
    assert_near(stack_rate_hz(1, DAY_S, 128), 1, 0);
}

RUN_TESTS(CASE(totals_stay_equal_within_every_span),
          CASE(the_rate_falls_only_for_old_runs_of_many_threads))
