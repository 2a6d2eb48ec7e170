/* What readings of meters add up to, over more of them than a test of a whole run can wait for. */
#include "sampler/sources/traffic/tally.h"
#include "tests/unit/unit.h"

static struct recorder recorder;
static struct tally tally;

static void start(void)
{
    AUTO_JSON json_t *description = summary_create("0123456789abcdef", "traffic");
    assert_ok(recorder_open(&recorder, description, &(struct destination){true}));
    tally_init(&tally, TRAFFIC_NFS, &recorder);
}

/* A count of 0 leaves the meter out. */
static void read_two(double now_s, uint64_t first, uint64_t second)
{
    AUTO_METERS meter_list meters = {0};
    const uint64_t counts[] = {first, second};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        if (!counts[i])
            continue;
        struct meter *meter = meters_add(&meters, i ? "b" : "a", i ? "b" : "a");
        meter->counts[METER_IN] = counts[i] << 20;
        meter->age_s = 1000 + now_s;
    }
    tally_add(&tally, &meters, now_s);
}

/* Ends the run at that time, and gives the member for NFS. */
static json_t *finish(double wall_s)
{
    union cell row[TREE_COLUMNS];
    schema_blank_row(TABLE_TREE, row);
    row[TREE_TIME].number = wall_s;
    recorder_add(&recorder, TABLE_TREE, row);
    tally_finish(&tally);
    tally_deinit(&tally);
    AUTO_JSON json_t *summary = summarizer_summary(&recorder.summarizer, SUMMARY_BRIEF);
    recorder_deinit(&recorder);
    return json_incref(json_object_get(json_object_get(summary, "node_traffic"), "nfs"));
}

static void assert_read(double wall_s, double mib, bool is_lower_bound)
{
    AUTO_JSON json_t *totals = finish(wall_s);
    assert_near(json_number_at(totals, "read_bytes"), mib * MIB, 0);
    assert_int_equal(json_is_true(json_object_get(totals, "lower_bound")), is_lower_bound);
}

TEST(what_came_before_and_after_a_reset_is_kept)
{
    start();
    read_two(0, 100, 0);
    read_two(2, 130, 0);
    read_two(4, 5, 0);
    read_two(6, 7, 0);
    assert_read(6, 37, true);
}

TEST(a_mount_that_goes_takes_something_along_only_if_it_was_busy)
{
    for (int is_busy = 0; is_busy < 2; is_busy++) {
        start();
        read_two(0, 1, 1);
        read_two(2, 11, 1);
        read_two(4, 11 + (uint64_t)is_busy, 1);
        read_two(6, 0, 2);
        assert_read(6, 11 + is_busy, is_busy);
    }
}

TEST(an_old_mount_that_comes_into_sight_brings_no_past)
{
    start();
    read_two(0, 1, 0);
    read_two(2, 1, 500);
    read_two(4, 1, 503);
    assert_read(4, 3, true);
}

TEST(a_late_first_reading_gives_no_total)
{
    start();
    read_two(0.01, 1, 0);
    read_two(0.1, 9, 0);
    AUTO_JSON json_t *totals = finish(0.1);
    assert_true(json_is_null(json_object_get(totals, "read_bytes")));
}

TEST(a_series_that_stands_still_gets_no_samples)
{
    start();
    for (int i = 0; i < 1000; i++)
        read_two(2 * i, i < 500 ? 1 : 9, 1);
    assert_int_equal(recorder.rows[TABLE_SERIES], 1);
    assert_int_equal(recorder.rows[TABLE_SERIES_SAMPLES], 3);
    assert_read(2000, 8, false);
}

TEST(hundreds_of_busy_mounts_share_a_few_series)
{
    start();
    for (uint64_t reading = 0; reading < 2; reading++) {
        AUTO_METERS meter_list meters = {0};
        for (int i = 0; i < 300; i++) {
            struct short_text name = short_text_format("%d", reading ? i : 299 - i);
            meters_add(&meters, name.text, name.text)->counts[METER_IN] = reading << 20;
        }
        tally_add(&tally, &meters, (double)reading);
    }
    assert_int_equal(recorder.rows[TABLE_SERIES], 13);
    assert_read(1, 300, false);
}

RUN_TESTS(CASE(what_came_before_and_after_a_reset_is_kept),
          CASE(a_mount_that_goes_takes_something_along_only_if_it_was_busy),
          CASE(an_old_mount_that_comes_into_sight_brings_no_past),
          CASE(a_late_first_reading_gives_no_total),
          CASE(a_series_that_stands_still_gets_no_samples),
          CASE(hundreds_of_busy_mounts_share_a_few_series))
