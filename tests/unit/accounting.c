/* The tree's totals, with a folder of simulated processes standing in for /proc. */
#include "tests/unit/unit.h"

#include <ftw.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "sampler/events/announced.h"
#include "sampler/memory/pss_scan.h"
#include "sampler/processes/tick_rows.h"
#include "writer/summary/summary.h"

enum { PIDS = 24, ROOT = 1, STRANGER = 999 };

/* CPU times are in the kernel's ticks. */
static struct simulated {
    bool alive, zombie, forked;
    pid_t parent;
    int born, layout, own, reaped;
    bool orphan;
    char state;       /* 0 while it runs */
    const char *name; /* "job" unless given */
} table[PIDS];

static struct {
    struct procfs fs;
    struct recorder recorder;
    struct secrets secrets;
    struct tree tree;
    union cell row[TREE_COLUMNS];
} rig;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

/* As in /proc, a descriptor that is still open on a vanished process shows nothing. */
static void vanish(pid_t pid)
{
    put_file(short_text_format("proc/%d/stat", pid).text, "%s", "");
    nftw(short_text_format("proc/%d", pid).text, remove_entry, 8, FTW_DEPTH);
    table[pid] = (struct simulated){0};
}

static void publish(pid_t pid)
{
    const struct simulated *it = &table[pid];
    AUTO_BUFFER struct buffer children = {0};
    for (pid_t other = 1; other < PIDS; other++)
        if (table[other].alive && table[other].parent == pid)
            buffer_format(&children, "%d ", other);
    int letter = it->zombie ? 'Z' : it->state ? it->state : 'R';
    put_file(
        short_text_format("proc/%d/stat", pid).text,
        "%d (%s) %c %d 1 1 0 -1 %d 1 %d 0 0 %d 0 %d 0 20 0 1 0 %d 0 0 0 %d %d %d 0 0 0 0 0 0 0 "
        "0 0 17 0 0 0 0 0 0 0 0 0 0 0 0 0 0\n",
        pid, it->name ? it->name : "job", letter, it->parent, it->forked ? 0x40 : 0, it->reaped,
        it->own, it->reaped, it->born, it->layout, it->layout, it->layout);
    put_file(short_text_format("proc/%d/status", pid).text, "Name:\tjob\nState:\t%c\n", letter);
    put_file(short_text_format("proc/%d/cmdline", pid).text, "job%d", it->layout % 3);
    put_file(short_text_format("proc/%d/task/%d/children", pid, pid).text, "%s",
             buffer_text(&children));
}

static double sample(int step)
{
    for (pid_t pid = 1; pid < PIDS; pid++)
        if (table[pid].alive)
            publish(pid);
    tree_scan(&rig.tree, step);
    tick_rows_write(&rig.tree, rig.row);
    return rig.row[METRIC_CPU].number * rig.fs.ticks_per_s;
}

static int start_world(__attribute__((unused)) void **state)
{
    table[ROOT] = (struct simulated){.alive = true, .layout = 1, .own = 1};
    publish(ROOT);
    assert_ok(procfs_init(&rig.fs, "proc"));
    AUTO_JSON json_t *description = summary_create("0", "test");
    assert_ok(recorder_open(&rig.recorder, description, &(struct destination){.none = true}));
    tree_init(&rig.tree, &rig.fs, &rig.recorder, &rig.secrets);
    rig.tree.root = ROOT;
    tree_adopt(&rig.tree, ROOT, NULL);
    return 0;
}

static int stop_world(__attribute__((unused)) void **state)
{
    tree_deinit(&rig.tree);
    recorder_deinit(&rig.recorder);
    procfs_deinit(&rig.fs);
    for (pid_t pid = 1; pid < PIDS; pid++)
        vanish(pid);
    return 0;
}

/* One thing that a process may do. Returns the CPU time that it took. The root stands for runprof,
 * which adopts orphans and reads each before reaping it. */
static int act(uint64_t *seed, int step)
{
    pid_t pid = 1 + (pid_t)draw(seed, PIDS - 1), other = 1 + (pid_t)draw(seed, PIDS - 1);
    struct simulated *it = &table[pid];
    if (!it->alive || it->zombie)
        return 0;
    unsigned action = draw(seed, 8);
    if (action < 3 && !table[other].alive) {
        table[other] = (struct simulated){true, false, true, pid, step, it->layout};
    } else if (action == 3) {
        it->layout = step + 1;
        it->forked = false;
    } else if (action == 4 && pid != ROOT) {
        it->zombie = true;
        for (pid_t child = 1; child < PIDS; child++)
            if (table[child].parent == pid) {
                table[child].parent = ROOT;
                table[child].orphan = true;
            }
    }
    for (pid_t child = 1; action > 5 && child < PIDS; child++) {
        if (table[child].zombie && table[child].parent == pid) {
            if (table[child].orphan)
                sample(step);
            it->reaped += table[child].own + table[child].reaped;
            vanish(child);
        }
    }
    int ticks = 1 + (int)draw(seed, 5);
    it->own += ticks;
    return ticks;
}

TEST(random_trees_conserve_cpu_time)
{
    for (uint64_t trial = 1; trial <= 12; trial++) {
        uint64_t seed = trial;
        double truth = 1, last = 0;
        start_world(NULL);
        for (int step = 1; step <= 1500; step++) {
            truth += act(&seed, step);
            if (draw(&seed, 10 * (unsigned)trial))
                continue;
            double total = sample(step);
            assert_true(total >= last - 1e-6);
            assert_true(total <= truth + 1e-6);
            last = total;
        }
        /* A process that never runs is read again after half a minute. */
        sample(2000);
        assert_near(sample(2100), truth, 1e-6);
        stop_world(NULL);
    }
}

TEST(reused_pid_is_not_adopted)
{
    table[2] = (struct simulated){true, false, true, ROOT, 1, 1, 10};
    assert_near(sample(1), 11, 1e-6);
    table[ROOT].reaped = 10;
    table[ROOT].own++;
    table[2] = (struct simulated){true, false, false, STRANGER, 2, 7, 500};
    assert_near(sample(2), 12, 1e-6);
    assert_near(sample(3), 12, 1e-6);
    assert_null(tree_find(&rig.tree, 2));
}

/* As when the thread ran between our reads of `status` and of `schedstat`. */
TEST(state_is_followed_though_schedstat_stands_still)
{
    put_file("proc/1/task/1/schedstat", "%s", "5000 0 2\n");
    const char states[] = "SDSDS";
    for (int step = 1; states[step - 1]; step++) {
        table[ROOT].state = states[step - 1];
        table[ROOT].own++;
        sample(step);
        assert_near(rig.row[METRIC_STALLED_THREADS].number, table[ROOT].state == 'D', 1e-6);
    }
}

static double scan_at(struct pss_scanner *scanner, double now_s, int pss_mib, int faulted_mib)
{
    struct memory_estimate *memory = &tree_find(&rig.tree, ROOT)->memory;
    struct process_status status = {.anonymous_rss_bytes = 1000 * MIB};
    status.values[METRIC_RSS] = 1000 * MIB;
    memory_estimate_read(memory, &status, faulted_mib, MIB);
    put_file("proc/1/smaps_rollup", "Rss: 1024000 kB\nPss: %d kB\n", pss_mib * 1024);
    rig.tree.now_s = now_s;
    rig.tree.changed = true;
    pss_scan_if_due(scanner, &rig.tree);
    return memory_estimate_bytes(memory) / MIB;
}

/* A fork is scanned just before it has copied its last pages, with credit for one more scan. */
TEST(last_few_percent_of_a_peak_are_scanned)
{
    struct pss_scanner scanner;
    pss_scanner_init(&scanner);
    memory_estimate_reset(&tree_find(&rig.tree, ROOT)->memory, true);
    assert_near(scan_at(&scanner, 1, 385, 0), 385, 1e-6);
    scanner.calibration = 3;
    scanner.spent_s = 0.06;
    assert_near(scan_at(&scanner, 1.1, 400, 15), 385, 1e-6);
    assert_near(scan_at(&scanner, 1.2, 400, 15), 385, 1e-6);
    assert_near(scan_at(&scanner, 1.5, 400, 15), 400, 1e-6);
}

/* A scan in the middle of the copying took all the credit. */
TEST(a_peak_that_stands_is_scanned_on_loan)
{
    struct pss_scanner scanner;
    pss_scanner_init(&scanner);
    memory_estimate_reset(&tree_find(&rig.tree, ROOT)->memory, true);
    assert_near(scan_at(&scanner, 1, 300, 0), 300, 1e-6);
    /* A scan now costs 0.2 s, so the first loan comes after 0.8 s and the second after 1.6 s. */
    scanner.calibration = 20;
    scanner.spent_s = 1;
    assert_near(scan_at(&scanner, 1.1, 400, 100), 300, 1e-6);
    assert_near(scan_at(&scanner, 1.7, 400, 100), 300, 1e-6);
    assert_near(scan_at(&scanner, 2.0, 400, 100), 400, 1e-6);
    scanner.calibration = 20;
    assert_near(scan_at(&scanner, 3.0, 450, 150), 400, 1e-6);
    assert_near(scan_at(&scanner, 4.4, 450, 150), 400, 1e-6);
    assert_near(scan_at(&scanner, 4.7, 450, 150), 450, 1e-6);
}

/* As under `env -i`: the tree reads the second program in mid-exec, and then hears of the first. */
TEST(an_agent_is_not_credited_to_the_program_after_its_own)
{
    static struct lives lives;
    lives_init(&lives, &rig.tree);
    rig.tree.launch_s = clock_now() - 2;
    put_file(
        short_text_format("proc/%d/stat", getpid()).text, "%s",
        "9 (runprof) R 0 1 1 0 -1 0 1 0 0 0 0 0 0 0 20 0 1 0 0 0 0 0 8 8 8 0 0 0 0 0 0 0 0 0 17\n");
    sample(1);
    table[ROOT].layout = 0;
    table[ROOT].name = "next";
    sample(2);
    AUTO_TEXTS text_array words = {0};
    *array_push(&words) = text_copy("env");
    struct announcement first = {.token = 1,
                                 .pid = ROOT,
                                 .time_s = rig.tree.launch_s + 1.5,
                                 .stack_start = 4096,
                                 .words = &words};
    struct process *live;
    long row = announced_row(&lives, &first, &live);
    assert_null(live);
    assert_int_not_equal(row, tree_find(&rig.tree, ROOT)->program.row);
}

RUN_TESTS(CASE(random_trees_conserve_cpu_time),
          cmocka_unit_test_setup_teardown(a_peak_that_stands_is_scanned_on_loan, start_world,
                                          stop_world),
          cmocka_unit_test_setup_teardown(an_agent_is_not_credited_to_the_program_after_its_own,
                                          start_world, stop_world),
          cmocka_unit_test_setup_teardown(last_few_percent_of_a_peak_are_scanned, start_world,
                                          stop_world),
          cmocka_unit_test_setup_teardown(state_is_followed_though_schedstat_stands_still,
                                          start_world, stop_world),
          cmocka_unit_test_setup_teardown(reused_pid_is_not_adopted, start_world, stop_world))
