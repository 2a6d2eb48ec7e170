/* The ring and its router, with no unwinder, and the arithmetic of the rate of sampling. */
#include <sys/stat.h>

#include "sampler/events/router.h"
#include "sampler/stacks/recent_load.h"
#include "tests/unit/unit.h"
#include "unwind/agent/schedule.h"

TEST(a_large_node_gets_4_mib_a_core_and_pays_only_for_what_it_uses)
{
    enum { CORES = 192 };
    struct ring_reader reader;
    assert_ok(ring_reader_init(&reader, CORES));
    struct stat status;
    assert_int_equal(fstat(reader.descriptor, &status), 0);
    assert_true(status.st_blocks * 512 <= 2 << 20);
    size_t claimed_bytes = 0;
    struct record *last = NULL;
    for (struct record *record;
         (record = ring_claim(reader.ring, reader.blocks, RING_WORD_BYTES));) {
        claimed_bytes += RING_WORD_BYTES;
        last = record;
    }
    assert_int_equal(claimed_bytes, (size_t)CORES * (4 << 20));
    ring_publish(reader.ring, reader.blocks, last);
    record_array taken = {0};
    ring_reader_take(&reader, &taken);
    assert_int_equal(taken.count, 1);
    assert_ptr_equal(ring_claim(reader.ring, reader.blocks, RING_WORD_BYTES), last);
    free(taken.items[0]);
    array_free(&taken);
    free(reader.address);
}

static long note_announced(void *context, const struct announcement *announcement)
{
    buffer_format(context, "%d from row %ld; ", announcement->pid,
                  announcement->parent ? announcement->parent->row : -1);
    return announcement->pid * 10L;
}

static void note_stood_down(void *context, pid_t pid, enum stand_down_reason reason)
{
    buffer_format(context, "%d down for %d; ", pid, reason);
}

/* The pid serves as the token. */
static void send_record(struct ring_reader *reader, enum record_kind kind, pid_t pid, pid_t parent)
{
    struct record *record =
        ring_claim(reader->ring, reader->blocks, sizeof *record + sizeof(struct hello));
    *record = (struct record){.length = record->length,
                              .kind = kind,
                              .token = (uint64_t)pid,
                              .pid = pid,
                              .detail = STOOD_DOWN_SECCOMP};
    *(struct hello *)(record + 1) = (struct hello){.parent_token = (uint64_t)parent};
    ring_publish(reader->ring, reader->blocks, record);
}

TEST(records_are_routed_without_stacks)
{
    static struct procfs fs;
    static struct buffer heard;
    static struct router router = {&fs, {&heard, note_announced, note_stood_down}};
    router.next_sweep_s = INFINITY;
    router.next_sweep_count = SIZE_MAX;
    assert_ok(ring_reader_init(&router.reader, 1));
    send_record(&router.reader, RECORD_HELLO, 7, 0);
    send_record(&router.reader, RECORD_MODULES, 7, 0);
    send_record(&router.reader, RECORD_SAMPLE, 7, 0);
    send_record(&router.reader, RECORD_HELLO, 8, 7);
    send_record(&router.reader, RECORD_STOOD_DOWN, 8, 0);
    send_record(&router.reader, RECORD_SAMPLE, 9, 0);
    router_drain(&router, true);
    assert_string_equal(buffer_text(&heard), "7 from row -1; 8 from row 70; 8 down for 2; ");
    assert_near(router_dropped(&router), 1, 0);
}

/* Returns what the samples of a thread's first `life_ns` stand for. Its period changes midway. */
static double sampled_s(uint64_t *seed, uint64_t life_ns, uint32_t first_us, uint32_t later_us)
{
    enum { CHANGE_NS = 50000000 };
    struct schedule schedule = {0};
    schedule_set_period(&schedule, first_us, draw(seed, 1U << 30));
    double sum_s = 0;
    for (uint64_t now_ns; (now_ns = schedule_next_ns(&schedule)) <= life_ns;) {
        sum_s += schedule_take(&schedule, now_ns) * (schedule.period_us / 1e6);
        uint32_t wanted_us = now_ns > CHANGE_NS ? later_us : first_us;
        if (schedule_is_stale(&schedule, wanted_us))
            schedule_set_period(&schedule, wanted_us, draw(seed, 1U << 30));
    }
    return sum_s;
}

TEST(a_change_of_period_leaves_no_bias_however_soon_the_thread_ends)
{
    enum { THREADS = 20000, SHORT_US = 10000, LONG_US = 160000 };
    uint64_t seed = 1;
    for (uint64_t life_ns = 3000000; life_ns < 1000000000; life_ns *= 3) {
        double slowed_s = 0, quickened_s = 0;
        for (int i = 0; i < THREADS; i++) {
            slowed_s += sampled_s(&seed, life_ns, SHORT_US, LONG_US) / THREADS;
            quickened_s += sampled_s(&seed, life_ns, LONG_US, SHORT_US) / THREADS;
        }
        assert_near(slowed_s, (double)life_ns / 1e9, 0.002);
        assert_near(quickened_s, (double)life_ns / 1e9, 0.002);
    }
}

TEST(an_opening_sample_stands_for_one_tick_at_any_rate)
{
    enum { THREADS = 20000, TICK_US = 4000 };
    uint64_t seed = 1;
    for (uint32_t period_us = 1000; period_us < 100000; period_us *= 3) {
        double mean_us = 0;
        for (int i = 0; i < THREADS; i++) {
            struct schedule schedule = {0};
            schedule_open(&schedule, period_us, TICK_US, draw(&seed, 1U << 30));
            mean_us += schedule_take(&schedule, 1000) * (double)schedule.period_us / THREADS;
        }
        assert_near(mean_us, TICK_US, 200);
    }
}

TEST(a_late_opening_stands_for_the_time_since_the_timer_was_started)
{
    struct schedule schedule = {.cell_start_ns = 900000000};
    schedule_open(&schedule, 10000, 4000, 42);
    assert_int_equal(schedule_take(&schedule, 903000000), 1);
    schedule_open(&schedule, 10000, 4000, 42);
    assert_int_equal(schedule_take(&schedule, 983000000), 20);
}

TEST(a_late_signal_stands_for_all_its_periods_and_a_stale_one_for_none)
{
    struct schedule schedule = {0};
    schedule_set_period(&schedule, 1000, 42);
    uint64_t late_ns = schedule_next_ns(&schedule) + 3500000;
    assert_int_equal(schedule_take(&schedule, late_ns), 4);
    assert_int_equal(schedule_take(&schedule, late_ns), 0);
    assert_int_equal(schedule.cell_start_ns, 4000000);
}

static double keep_busy(struct recent_load *load, double cores, int ticks, double step_s)
{
    double found = 0;
    for (int i = 0; i < ticks; i++) {
        load->new_cpu_s += cores * step_s;
        found = recent_load_update(load, load->updated_s + step_s);
    }
    return found;
}

TEST(the_load_is_that_of_the_last_seconds)
{
    struct recent_load load = {0};
    assert_near(keep_busy(&load, 128, 100, 0.1), 128, 1e-6);
    assert_near(keep_busy(&load, 1, 10, 1), 16.1, 0.2);
    assert_near(keep_busy(&load, 1, 1, 600), 1, 1e-6);
}

RUN_TESTS(CASE(a_large_node_gets_4_mib_a_core_and_pays_only_for_what_it_uses),
          CASE(records_are_routed_without_stacks),
          CASE(a_change_of_period_leaves_no_bias_however_soon_the_thread_ends),
          CASE(a_late_signal_stands_for_all_its_periods_and_a_stale_one_for_none),
          CASE(an_opening_sample_stands_for_one_tick_at_any_rate),
          CASE(a_late_opening_stands_for_the_time_since_the_timer_was_started),
          CASE(the_load_is_that_of_the_last_seconds))
