/* The recorder, with a store that takes nothing until the end, and with sources that fail. */
#include "tests/unit/unit.h"

#include <signal.h>
#include <sys/resource.h>

#include "proc/base/clock.h"
#include "sampler/launch/fault_handler.h"
#include "sampler/sources/schedule.h"
#include "writer/series.h"
#include "writer/stack_sample.h"

static struct recorder recorder;

static void open_recorder(void)
{
    AUTO_JSON json_t *description = summary_create("0123456789abcdef", "test");
    assert_ok(recorder_open(&recorder, description, &(struct destination){.file = "run.h5"}));
}

static void close_recorder(struct recording *out)
{
    recorder_fact(&recorder, FACT_COMPLETE, 1);
    recorder_close(&recorder);
    assert_true(recorder_collect(&recorder, NULL));
    recorder_deinit(&recorder);
    assert_ok(recording_open("run.h5", out));
}

static void limit_file_size(rlim_t bytes)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &limit);
}

static void add_tick(int second, double bytes)
{
    union cell row[TREE_COLUMNS] = {
        [TREE_TIME] = {second}, [METRIC_CPU] = {second}, [METRIC_MEMORY] = {bytes}};
    recorder_add(&recorder, TABLE_TREE, row);
    recorder_flush(&recorder);
}

static void keep_time(void *times, enum table_id table, const union cell *row)
{
    (void)table;
    *array_push((number_array *)times) = row[TREE_TIME].number;
}

TEST(a_full_queue_leaves_out_samples_and_says_so)
{
    enum { LIMIT_BYTES = 20000, TICKS = 10000 };
    open_recorder();
    recorder.queue.limit_bytes = LIMIT_BYTES;
    limit_file_size(0);
    for (int second = 0; second <= TICKS; second++)
        add_tick(second, second == TICKS - 10 ? GIB : MIB);
    recorder_add(&recorder, TABLE_LABELS, &(union cell){.text = "sypd"});
    recorder_add(&recorder, TABLE_VALUES, (union cell[VALUE_COLUMNS]){[VALUE_NUMBER] = {4.5}});
    size_t waiting_bytes = recorder.queue.waiting_bytes;
    limit_file_size(RLIM_INFINITY);
    assert_in_range(waiting_bytes, LIMIT_BYTES, LIMIT_BYTES + 1000);

    AUTO_RECORDING struct recording recording;
    AUTO_NUMBERS number_array times = {0};
    close_recorder(&recording);
    assert_ok(recording_scan(&recording, TABLE_TREE, ALL_COLUMNS, keep_time, &times));
    assert_in_range(times.count, 100, TICKS / 2);
    assert_near(*array_last(&times), TICKS, 0);
    assert_true(summary_complete(recording.summary));
    assert_true(summary_has_warning(recording.summary, "sampling-gap"));
    assert_near(summary_metric(recording.summary, METRIC_PEAK_MEMORY), GIB, 0);
    assert_near(summary_number(recording.summary, "metrics", "sypd"), 4.5, 0);
}

TEST(warnings_are_keyed_by_code_and_subject)
{
    open_recorder();
    for (int i = 0; i < 100; i++) {
        recorder_warn(&recorder, "once", "time %d", i);
        recorder_warn_about(&recorder, "twice", i % 2 ? "odd" : "even", "time %d", i);
        recorder_warn_about(&recorder, "often", short_text_format("%d", i).text, "time %d", i);
    }
    AUTO_RECORDING struct recording recording;
    close_recorder(&recording);
    const json_t *warnings = json_object_get(recording.summary, "warnings");
    assert_int_equal(json_array_size(warnings), 1 + 2 + 4);
    assert_string_equal(json_text_at(json_array_get(warnings, 6), "message"),
                        "time 3. Any more of this kind are not listed");
}

static struct error *open_fan(const struct job_view *job, struct recorder *into, void **state)
{
    (void)job;
    long *series = *state = allocate(1, sizeof *series);
    *series = source_declare(
        into, &(struct series_info){"fan", "turns_per_s", "left", UNIT_PER_S, "Speed"});
    return NULL;
}

static void sample_fan(void *series, double now_s)
{
    source_give(&recorder, *(long *)series, now_s, 42);
}

static struct error *open_nothing(const struct job_view *job, struct recorder *into, void **state)
{
    (void)job, (void)into;
    *state = &recorder;
    return NULL;
}

static struct error *open_absent(const struct job_view *job, struct recorder *into, void **state)
{
    (void)job, (void)into, (void)state;
    return NULL;
}

static void hang(void *state, double now_s)
{
    (void)state, (void)now_s;
    for (;;)
        pause();
}

static void crash(void *state, double now_s)
{
    (void)state, (void)now_s;
    raise(SIGBUS);
}

static void count_value(void *counts, size_t series, double time_s, double value)
{
    (void)time_s;
    ((int *)counts)[series] += value == 42;
}

TEST(a_source_that_hangs_or_crashes_stops_only_itself)
{
    static const struct source fan = {"fan", 1, false, open_fan, sample_fan, free},
                               slow_fan = {"slow fan", 1, true, open_fan, sample_fan, free},
                               absent = {"absent", 1, false, open_absent, crash},
                               hanging = {"hanging", 1, true, open_nothing, hang},
                               crashing = {"crashing", 1, true, open_nothing, crash};
    static const struct source *const table[] = {&hanging, &crashing, &absent,
                                                 &fan,     &slow_fan, NULL};
    static struct source_schedule schedule;
    static struct job job;
    open_recorder();
    fault_handler_install(&job, &recorder);
    schedule_init(&schedule, table, (struct job_view){.launch_s = clock_now()}, &recorder);
    for (int tick = 0; tick < 20; tick++) {
        schedule_tick(&schedule, tick / 2.0);
        while (schedule.sources.items[4].is_busy || !schedule.sources.items[1].thread.failed)
            clock_sleep(0.001);
    }
    schedule_finish(&schedule, 10);
    assert_false(fault_handler_tripped());

    AUTO_RECORDING struct recording recording;
    AUTO_SERIES struct series_list list;
    int counts[2] = {0};
    close_recorder(&recording);
    assert_ok(series_list_read(&recording, &list));
    assert_int_equal(list.series.count, 2);
    assert_string_equal(list.series.items[0].instance, "left");
    assert_int_equal(list.series.items[0].unit, UNIT_PER_S);
    assert_ok(series_scan(&recording, &list, count_value, counts));
    assert_int_equal(counts[0], 11);
    assert_int_equal(counts[1], 11);
    AUTO_FREE char *warnings = json_to_text(json_object_get(recording.summary, "warnings"), false);
    assert_non_null(
        strstr(warnings, "crashing figures are missing in whole or in part: reading them crashed"));
    assert_non_null(
        strstr(warnings, "hanging figures are missing in whole or in part: reading them did not"));
    assert_null(strstr(warnings, "absent"));
}

RUN_TESTS(CASE(a_full_queue_leaves_out_samples_and_says_so),
          CASE(warnings_are_keyed_by_code_and_subject),
          CASE(a_source_that_hangs_or_crashes_stops_only_itself))
