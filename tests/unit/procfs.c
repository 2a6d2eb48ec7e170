/* The parsers of /proc, against odd text and against libproc2. */
#include "tests/unit/unit.h"

#include <libproc2/pids.h>
#include <unistd.h>

#include "proc/allocation.h"
#include "proc/parse.h"

TEST(hostile_name_shifts_no_field)
{
    struct process_stat stat;
    assert_true(parse_stat("7 (a) Z 1\n(b) S 42 7 7 0 -1 64 11 12 13 14 150 250 30 40 20 0 3 0 999 "
                           "0 0 0 0 0 0 0 0 0 0 65536 0 0 0 0 17 0 0 0 0 0 0 0 0 0 0 0 0 0 0\n",
                           100, &stat));
    assert_string_equal(stat.name, "a) Z 1\n(b");
    assert_int_equal(stat.state, 'S');
    assert_int_equal(stat.parent, 42);
    assert_int_equal(stat.threads, 3);
    assert_near(stat.system_s, 2.5, 0);
    assert_true(stat.forked && stat.ignores_sigchld);
    assert_false(parse_stat("7 (cut", 100, &stat));
}

TEST(missing_lines_are_unknown_and_extra_ones_skipped)
{
    struct process_status status;
    parse_status("Name:\tx\nNovel:\t9 kB\nVmRSS:\t 2048 kB\nVmRSSPeak:\t1 kB\n", &status);
    assert_near(status.values[METRIC_RSS], 2 * MIB, 0);
    assert_true(isnan(status.values[METRIC_SWAP]));
    struct rollup rollup;
    parse_rollup("Pss: 4 kB\nPrivate_Dirty: 1 kB\nPss: 8 kB\nPrivate_Clean: 2 kB\n", &rollup);
    assert_near(rollup.values[METRIC_PSS], 12 * KIB, 0);
    assert_near(rollup.values[METRIC_USS], 3 * KIB, 0);
    assert_true(isnan(rollup.values[METRIC_ANONYMOUS]));
}

/* Our parent is asleep, waiting for us, so its figures stand still. */
TEST(agrees_with_libproc2)
{
    enum pids_item items[] = {PIDS_ID_PPID, PIDS_NLWP, PIDS_VM_SIZE, PIDS_FLT_MIN_C};
    struct pids_info *info = NULL;
    unsigned pid = (unsigned)getppid();
    assert_int_equal(procps_pids_new(&info, items, COUNT_OF(items)), 0);
    const struct pids_result *theirs =
        procps_pids_select(info, &pid, 1, PIDS_SELECT_PID)->stacks[0]->head;
    struct procfs fs;
    struct process_stat stat;
    struct process_status status;
    assert_ok(procfs_init(&fs, "/proc"));
    assert_int_equal(read_stat(&fs, whole_process(getppid()), NULL, &stat), 0);
    assert_int_equal(read_status(&fs, whole_process(getppid()), NULL, &status), 0);
    assert_int_equal(stat.parent, theirs[0].result.s_int);
    assert_int_equal(stat.threads, theirs[1].result.s_int);
    assert_near(status.virtual_bytes, (double)theirs[2].result.ul_int * KIB, 8 * MIB);
    assert_near(stat.minor_faults + stat.children_minor_faults, (double)theirs[3].result.ul_int,
                1000);
    procps_pids_unref(&info);
    procfs_deinit(&fs);
}

RUN_TESTS(CASE(hostile_name_shifts_no_field),
          CASE(missing_lines_are_unknown_and_extra_ones_skipped), CASE(agrees_with_libproc2))
