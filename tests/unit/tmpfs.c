/* Which part of the machine's shared memory is taken for the job's files. */
#include "sampler/memory/tmpfs_estimate.h"
#include "tests/unit/unit.h"

/* Each reading is the machine's shared memory, the job's writes, and the estimate wanted. */
static void check(const double (*readings)[3], size_t count)
{
    struct tmpfs_estimate estimate = {0};
    for (size_t i = 0; i < count; i++) {
        tmpfs_estimate_update(&estimate, readings[i][0], readings[i][1]);
        assert_near(estimate.bytes, readings[i][2], 0);
    }
}

TEST(a_file_counts_until_it_is_deleted_though_its_writes_show_late)
{
    static const double readings[][3] = {{500, 0, 0}, {530, 20, 20}, {530, 30, 30}, {500, 30, 0}};
    check(readings, COUNT_OF(readings));
}

TEST(a_strangers_rise_is_not_matched_to_writes_at_another_time)
{
    static const double readings[][3] = {{500, 0, 0},  {500, 90, 0}, {500, 90, 0},
                                         {600, 90, 0}, {600, 90, 0}, {600, 180, 0}};
    check(readings, COUNT_OF(readings));
}

RUN_TESTS(CASE(a_file_counts_until_it_is_deleted_though_its_writes_show_late),
          CASE(a_strangers_rise_is_not_matched_to_writes_at_another_time))
