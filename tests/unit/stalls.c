/* Which waits are for storage, with a folder standing in for /proc on a client of Lustre or NFS. */
#include "tests/unit/unit.h"

#include <sys/syscall.h>

#include "proc/call.h"

static const struct task_id task = {7, 7};
static struct procfs fs;

static void wait_in(const char *channel, long number, int descriptor)
{
    put_file("proc/7/task/7/wchan", "%s", channel);
    put_file("proc/7/task/7/syscall",
             number < 0 ? "%ld 0x7ffc0000000%d 0x400000\n"
                        : "%ld %d 0 0 0 0 0 0x7ffc00000000 0x400000\n",
             number, descriptor);
}

static int start(__attribute__((unused)) void **state)
{
    put_file("proc/7/fd/.keep", "%s", "");
    put_file("data", "%s", "");
    AUTO_FREE char *data = realpath("data", NULL);
    assert_int_equal(symlink(data, "proc/7/fd/3"), 0);
    assert_int_equal(symlink("pipe:[12]", "proc/7/fd/4"), 0);
    assert_int_equal(symlink("/dev/null", "proc/7/fd/5"), 0);
    assert_ok(procfs_init(&fs, "proc"));
    return 0;
}

TEST(storage_is_told_from_sleep)
{
    static const struct {
        const char *channel;
        long number;
        int descriptor;
        char state;
        bool is_stalled;
    } waits[] = {
        {"0", SYS_read, 3, 'I', true},
        {"rpc_wait_bit_killable", SYS_read, 3, 'D', true},
        {"ptlrpc_set_wait", SYS_mmap, 0, 'S', true},
        {"cl_sync_io_wait", -1, 0, 'S', true},
        {"hrtimer_nanosleep", SYS_nanosleep, 0, 'S', false},
        {"wait_for_partner", SYS_openat, 0, 'S', false},
        /* Kernels that name no function. */
        {"0", SYS_pwrite64, 3, 'S', true},
        {"0", SYS_newfstatat, 0, 'S', true},
        {"0", -1, 0, 'S', true},
        {"0", SYS_read, 4, 'S', false},
        {"0", SYS_read, 5, 'S', false},
        {"0", SYS_futex, 3, 'S', false},
        {"0", SYS_io_getevents, 3, 'S', false},
        {"0", SYS_read, 3, 'T', false},
    };
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        wait_in(waits[i].channel, waits[i].number, waits[i].descriptor);
        if (call_is_stalled(&fs, task, waits[i].state) != waits[i].is_stalled)
            fail_msg("wait %zu is misjudged", i);
    }
}

TEST(mapping_a_file_on_lustre_is_a_file_wait)
{
    struct blocked_call call;
    AUTO_BUFFER struct buffer path = {0};
    wait_in("ldlm_completion_ast", SYS_mmap, 0);
    assert_int_equal(call_read(&fs, task, NULL, &call), 0);
    assert_int_equal(call_classify(&fs, task, &call, &path), ACTIVITY_FILE);
    wait_in("rwsem_down_write_slowpath", SYS_mmap, 0);
    assert_int_equal(call_classify(&fs, task, &call, &path), ACTIVITY_LOCK);
}

RUN_TESTS(cmocka_unit_test_setup(storage_is_told_from_sleep, start),
          CASE(mapping_a_file_on_lustre_is_a_file_wait))
