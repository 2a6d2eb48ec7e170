/* The budgets for many threads and processes, against simulated jobs. */
#include "tests/unit/unit.h"

#include "sampler/processes/tick_rows.h"
#include "sampler/stacks/wait_budget.h"
#include "writer/summary/summary.h"

enum { HZ = 100 };

struct spending {
    double rows, cpu_s;
    bool warned;
};

/* Every look finds another wait, and so makes a row. */
static struct spending watch(size_t threads, double look_cost_s, double length_s)
{
    struct wait_budget budget = {0};
    struct spending spent = {0};
    double stepped_s = 0;
    for (long step = 1; step <= (long)(length_s * HZ); step++) {
        double now_s = (double)step / HZ, rounds = budget.rounds;
        if (!wait_budget_wants_step(&budget, now_s - stepped_s))
            continue;
        wait_budget_begin_step(&budget, now_s, now_s - stepped_s, 1.0 / HZ);
        double looks = (double)threads * (budget.round_s > 0 ? fmin(1, budget.rounds - rounds) : 1);
        budget.rows += looks;
        spent.rows += looks;
        spent.cpu_s += looks * look_cost_s;
        wait_budget_end_step(&budget, now_s, HZ,
                             (struct wait_step_cost){looks * look_cost_s, threads});
        stepped_s = now_s;
    }
    spent.warned = wait_budget_is_worth_warning(&budget);
    return spent;
}

TEST(a_day_of_waking_threads_makes_under_20_million_rows)
{
    static const size_t crowds[] = {16, 1280};
    for (size_t i = 0; i < COUNT_OF(crowds); i++) {
        struct spending spent = watch(crowds[i], 5e-6, DAY_S);
        assert_near(spent.rows, 16e6, 4e6);
        assert_true(spent.warned);
    }
}

TEST(costly_looks_keep_to_their_share_of_a_core)
{
    assert_near(watch(1280, 50e-6, 100).cpu_s / 100, 0.025, 0.003);
}

TEST(a_few_threads_are_looked_at_in_every_step)
{
    struct spending spent = watch(4, 20e-6, 600);
    assert_near(spent.rows, 4 * HZ * 600, 0);
    assert_false(spent.warned);
}

TEST(only_a_planned_gap_is_not_a_hold_up)
{
    struct wait_budget budget = {0};
    wait_budget_begin_step(&budget, 0.01, 0.01, 0.01);
    wait_budget_end_step(&budget, 0.1, HZ, (struct wait_step_cost){0.09, 1280});
    wait_budget_begin_step(&budget, 0.2, 0.19, 0.01);
    assert_true(wait_budget_planned_gap(&budget, 0.05));
    wait_budget_begin_step(&budget, 30, 29.8, 0.01);
    assert_false(wait_budget_planned_gap(&budget, 0.05));
}

TEST(steps_that_drag_for_lack_of_a_core_become_planned)
{
    struct wait_budget budget = {0};
    wait_budget_begin_step(&budget, 0.01, 0.01, 0.01);
    wait_budget_end_step(&budget, 3, HZ, (struct wait_step_cost){0.05, 1280});
    wait_budget_begin_step(&budget, 3.5, 3.49, 0.01);
    assert_true(wait_budget_planned_gap(&budget, 1));
}

enum { ROOT = 1, PROCESSES = 200 };

static struct {
    struct procfs fs;
    struct recorder recorder;
    struct secrets secrets;
    struct tree tree;
    union cell row[TREE_COLUMNS];
    int ticks;
} rig;

static void publish(pid_t pid, int cpu_ticks, int kib)
{
    put_file(short_text_format("idle/%d/stat", pid).text,
             "%d (job) S %d 1 1 0 -1 0 1 0 0 0 %d 0 0 0 20 0 1 0 1 0 0 0 2 2 2 0 0 0 0 0 0 0 0 0\n",
             pid, pid == ROOT ? 0 : ROOT, cpu_ticks);
    put_file(short_text_format("idle/%d/status", pid).text,
             "Name:\tjob\nState:\tS\nVmHWM: %d kB\nVmRSS: %d kB\nRssAnon: %d kB\n", kib, kib, kib);
}

static void charge_cgroup(int cpu_ticks)
{
    put_file("cgroup/cpu.stat", "usage_usec %.0f\n", 1e6 * cpu_ticks / rig.fs.ticks_per_s);
}

/* Returns the tree's CPU time in the kernel's ticks. */
static long tick(void)
{
    tree_scan(&rig.tree, 0.1 * ++rig.ticks);
    tick_rows_write(&rig.tree, rig.row);
    return lround(rig.row[METRIC_CPU].number * rig.fs.ticks_per_s);
}

static int start_idle_tree(__attribute__((unused)) void **state)
{
    AUTO_FREE char *here = realpath(".", NULL);
    put_file("idle/1/cgroup", "0::/\n");
    put_file("idle/1/mountinfo", "1 1 0:1 / %s/cgroup rw - cgroup2 cgroup2 rw\n", here);
    assert_ok(procfs_init(&rig.fs, "idle"));
    AUTO_JSON json_t *description = summary_create("0", "test");
    assert_ok(recorder_open(&rig.recorder, description, &(struct destination){.none = true}));
    tree_init(&rig.tree, &rig.fs, &rig.recorder, &rig.secrets);
    rig.tree.root = ROOT;
    charge_cgroup(0);
    for (pid_t pid = ROOT; pid <= PROCESSES; pid++) {
        publish(pid, 0, 0);
        tree_adopt(&rig.tree, pid, tree_find(&rig.tree, ROOT));
    }
    for (rig.ticks = 0; rig.ticks < 20;)
        tick();
    return 0;
}

static int stop_idle_tree(__attribute__((unused)) void **state)
{
    tree_deinit(&rig.tree);
    recorder_deinit(&rig.recorder);
    procfs_deinit(&rig.fs);
    return 0;
}

TEST(a_burst_in_any_still_process_is_seen_at_once)
{
    for (int burst = 1; burst <= 20; burst++) {
        publish(9 * burst, 1, 1024);
        charge_cgroup(burst);
        assert_int_equal(tick(), burst);
        assert_near(rig.row[METRIC_MEMORY].number, burst * MIB, 0);
        tick();
    }
}

TEST(what_the_cgroup_does_not_show_is_seen_within_half_a_second)
{
    int late = 0;
    for (int burst = 1; burst <= 20; burst++) {
        publish(9 * burst, 1, 1024);
        int ticks = 1;
        while (tick() < burst)
            assert_in_range(++ticks, 2, 6);
        late += ticks > 1;
    }
    assert_true(late > 0);
}

#define IDLE_CASE(name) cmocka_unit_test_setup_teardown(name, start_idle_tree, stop_idle_tree)
RUN_TESTS(CASE(a_day_of_waking_threads_makes_under_20_million_rows),
          CASE(costly_looks_keep_to_their_share_of_a_core),
          CASE(a_few_threads_are_looked_at_in_every_step),
          CASE(only_a_planned_gap_is_not_a_hold_up),
          CASE(steps_that_drag_for_lack_of_a_core_become_planned),
          IDLE_CASE(a_burst_in_any_still_process_is_seen_at_once),
          IDLE_CASE(what_the_cgroup_does_not_show_is_seen_within_half_a_second))
