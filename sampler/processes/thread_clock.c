#include "sampler/processes/thread_clock.h"

#include <math.h>

/* Further threads have their file opened at each read, which costs about three times as much. */
enum { KEPT_CLOCK_LIMIT = 1024 };
/* Above the rounding in a sum of clocks, and below the cost of one wakeup. */
#define SAME_CPU_TIME_S 1e-7

void thread_clock_init(struct thread_clock *clock)
{
    *clock = (struct thread_clock){.schedstat = {NAN, NAN, 0}, .remainder_s = NAN};
}

void thread_clock_deinit(struct tree *tree, struct thread_clock *clock)
{
    procfs_release(tree->fs, &clock->file);
    if (clock->keeps_file)
        tree->kept_clocks--;
    clock->keeps_file = false;
}

double thread_clock_remainder(const struct process *process, double process_clock_s)
{
    double remainder_s = process_clock_s;
    array_each (thread, &process->threads)
        remainder_s -= known_or(thread->clock.schedstat.run_s, 0);
    return remainder_s;
}

bool thread_clock_is_current(const struct thread *thread, double remainder_s)
{
    return fabs(remainder_s - thread->clock.remainder_s) < SAME_CPU_TIME_S;
}

struct kept_file *thread_clock_file(struct thread *thread)
{
    return thread->clock.keeps_file ? &thread->clock.file : NULL;
}

int thread_clock_update(struct tree *tree, const struct process *process, struct thread *thread,
                        double remainder_s)
{
    if (thread_clock_is_current(thread, remainder_s))
        return 0;
    struct thread_clock *clock = &thread->clock;
    if (!clock->keeps_file && tree->kept_clocks < KEPT_CLOCK_LIMIT) {
        clock->keeps_file = true;
        tree->kept_clocks++;
    }
    struct schedstat now;
    int code = read_schedstat(tree->fs, (struct task_id){process->pid, thread->tid},
                              thread_clock_file(thread), &now);
    /* Where there is no telling, it may have run. */
    if (code || now.run_s != clock->schedstat.run_s)
        clock->ran_s = tree->now_s;
    if (!code)
        clock->schedstat = now;
    clock->remainder_s = code ? NAN : remainder_s;
    return code;
}
