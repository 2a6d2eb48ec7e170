/* What the last rows of a journal say about a kill for memory. */
#include "writer/reduce/limits.h"
#include "tests/unit/unit.h"
#include "writer/summary/memory_warnings.h"

/* The job grows by 7 MiB a second, to 42 of 64 MiB. Its cgroup was last read 2 s before. */
static bool seems_killed(double others_bytes)
{
    struct limits limits;
    struct usage usage = {0};
    limits_init(&limits);
    union cell series[SERIES_COLUMNS] = {[SERIES_SOURCE] = {.text = limits_held_series.source},
                                         [SERIES_NAME] = {.text = limits_held_series.name}};
    limits_add(&limits, &usage, TABLE_SERIES, series);
    for (int second = 1; second <= 6; second++) {
        double bytes = 7.0 * MIB * second;
        union cell tick[TREE_COLUMNS] = {[TREE_TIME] = {second}, [METRIC_MEMORY] = {bytes}};
        union cell held[SERIES_SAMPLE_COLUMNS] = {[SERIES_SAMPLE_VALUE] = {bytes + others_bytes}};
        limits_add(&limits, &usage, TABLE_TREE, tick);
        if (second == 4)
            limits_add(&limits, &usage, TABLE_SERIES_SAMPLES, held);
    }
    json_t *summary = summary_create("id", "job");
    json_set_number(json_section(summary, "allocation"), "memory_bytes", 64 * MIB);
    limits_apply(&limits, (double[FACT_COUNT]){[FACT_LAST_OOM_KILL] = NAN}, summary);
    memory_warnings_explain_cut(summary);
    bool was_warned = summary_has_warning(summary, "out-of-memory");
    json_decref(summary);
    limits_deinit(&limits);
    return was_warned;
}

TEST(the_cgroup_has_grown_with_the_job_since_it_was_read)
{
    assert_true(seems_killed(16 * MIB));
    assert_false(seems_killed(8 * MIB));
}

RUN_TESTS(CASE(the_cgroup_has_grown_with_the_job_since_it_was_read))
