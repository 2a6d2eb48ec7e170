/* When one thread is sampled, on its own CPU clock.
 *
 * Its CPU time is cut into cells of one period, and each cell has one sample, which stands for just
 * that cell. The sample's place within the cell is random, so that a thread that ends, or changes
 * its work, midway through a cell has its fair chance. A new period begins where the last sampled
 * cell ends: no time is counted twice or left out.
 *
 * The kernel looks at timers only on its ticks, so a sample comes at the first tick after its
 * place. A new thread's first tick has no cells behind it, and a brief thread may have no other. So
 * that tick is an opening sample, which stands for one tick's length, and the cells begin there.
 * Every moment of a thread's life then has the same expected weight. An opening that comes much
 * later than a tick can, as after one long system call, stands for all the time before it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct schedule {
    uint32_t period_us;
    uint64_t cell_start_ns; /* of the first cell with no sample yet */
    uint64_t offset_ns;     /* of each sample within its cell */
    bool is_opening, skips_opening;
};

static inline uint64_t schedule_period_ns(const struct schedule *schedule)
{
    return (uint64_t)schedule->period_us * 1000;
}

/* For the cells from `cell_start_ns` on. `entropy` need only differ between calls, as a clock does.
 */
static inline void schedule_set_period(struct schedule *schedule, uint32_t period_us,
                                       uint64_t entropy)
{
    uint64_t scrambled = entropy * 0x9e3779b97f4a7c15U >> 20;
    schedule->period_us = period_us;
    schedule->offset_ns = 1 + scrambled % schedule_period_ns(schedule);
    schedule->is_opening = false;
}

/* A thread that is often preempted may meet several ticks within its first tick's length. */
static inline bool schedule_wants_opening(const struct schedule *schedule, uint32_t tick_us)
{
    return !schedule->period_us ||
           (schedule->is_opening && schedule->cell_start_ns < (uint64_t)tick_us * 1000);
}

/* For a new thread, whose timer is to fire at its first tick. At a low rate, only some threads have
 * an opening sample, which stands for more, so that openings come at most four times as often. */
static inline void schedule_open(struct schedule *schedule, uint32_t period_us, uint32_t tick_us,
                                 uint64_t entropy)
{
    schedule_set_period(schedule, period_us / 4 > tick_us ? period_us / 4 : tick_us, entropy);
    schedule->is_opening = true;
    schedule->skips_opening = schedule->offset_ns > (uint64_t)tick_us * 1000;
}

/* Whether to set the period, and so draw another place, after a sample. A thread that keeps its
 * place learns of a change the later, the earlier that place is, which favours the start of one
 * cell by up to a quarter of a period. So only short periods, for which a system call counts, keep
 * theirs. */
static inline bool schedule_is_stale(const struct schedule *schedule, uint32_t wanted_us)
{
    enum { LONG_PERIOD_US = 20000 };
    return schedule->is_opening || wanted_us != schedule->period_us || wanted_us >= LONG_PERIOD_US;
}

static inline uint64_t schedule_next_ns(const struct schedule *schedule)
{
    return schedule->cell_start_ns + schedule->offset_ns;
}

/* Returns how many cells a sample at this moment stands for: several if the signal came late, and
 * none if it is left over from an earlier period. */
static inline uint32_t schedule_take(struct schedule *schedule, uint64_t cpu_ns)
{
    if (schedule->is_opening) {
        enum { LATE_CELLS = 5 };
        uint64_t passed = (cpu_ns - schedule->cell_start_ns) / schedule_period_ns(schedule);
        schedule->cell_start_ns = cpu_ns;
        return passed >= LATE_CELLS ? (uint32_t)passed : !schedule->skips_opening;
    }
    if (!schedule->period_us || cpu_ns < schedule_next_ns(schedule))
        return 0;
    uint64_t cells = 1 + (cpu_ns - schedule_next_ns(schedule)) / schedule_period_ns(schedule);
    schedule->cell_start_ns += cells * schedule_period_ns(schedule);
    return (uint32_t)cells;
}
