#include "sampler/processes/reap.h"

#include <math.h>
#include <sys/wait.h>

#include "sampler/processes/process_read.h"

pid_t reap_next_zombie(void)
{
    siginfo_t info = {0};
    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0 ? info.si_pid : 0;
}

bool reap_has_children(void)
{
    siginfo_t info;
    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

static double timeval_seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

void rusage_counters(const struct rusage *usage, double counters[COUNTER_COUNT])
{
    metrics_set_unknown(counters, COUNTER_COUNT);
    counters[METRIC_USER] = timeval_seconds(usage->ru_utime);
    counters[METRIC_SYSTEM] = timeval_seconds(usage->ru_stime);
    counters[METRIC_CPU] = counters[METRIC_USER] + counters[METRIC_SYSTEM];
    counters[METRIC_MINOR_FAULTS] = (double)usage->ru_minflt;
    counters[METRIC_MAJOR_FAULTS] = (double)usage->ru_majflt;
    counters[METRIC_VOLUNTARY_SWITCHES] = (double)usage->ru_nvcsw;
    counters[METRIC_INVOLUNTARY_SWITCHES] = (double)usage->ru_nivcsw;
}

/* A zombie's `io` is for root only, but reaping adds it to ours, to the byte. */
static void wait_and_measure(struct tree *tree, pid_t pid, struct rusage *usage,
                             double counters[COUNTER_COUNT])
{
    struct task_id self = whole_process(tree->adopter);
    double before[SERIES_COUNT], after[SERIES_COUNT];
    read_io(tree->fs, self, NULL, before);
    /* That read itself is counted only in the next. */
    before[METRIC_SYSCALL_READ] += (double)tree->fs->text.length;
    wait4(pid, NULL, WNOHANG, usage);
    read_io(tree->fs, self, NULL, after);
    rusage_counters(usage, counters);
    for (int i = 0; i < COUNTER_COUNT; i++)
        if (metric_is_io(i))
            counters[i] = after[i] - before[i];
}

/* ru_maxrss covers descendants, earlier programs and what a fork inherited. Only if it can be none
 * of those does it show a spike of this program, in its last moments. */
static void take_high_water(struct tree *tree, struct process *process, double bytes)
{
    bool is_own = !process_has_reaped(process) && process->program.base[METRIC_CPU] == 0 &&
                  process->memory.previous_high_water_bytes > 0 && bytes > tree->largest_seen_bytes;
    /* If a tick has already seen it without memory, the spike is no part of the next one. */
    if (is_own && process->memory.previous_rss_bytes > 0)
        process->memory.status.values[METRIC_HIGH_WATER] = bytes;
    else if (is_own)
        process->values[METRIC_HIGH_WATER] = bytes;
    tree->largest_reaped_bytes = fmax(tree->largest_reaped_bytes, bytes);
}

static bool forget_stranger(struct tree *tree, pid_t pid)
{
    for (size_t i = 0; i < tree->strangers.count; i++) {
        if (tree->strangers.items[i] == pid) {
            array_remove(&tree->strangers, i);
            return true;
        }
    }
    return false;
}

void reap_child(struct tree *tree, pid_t pid)
{
    if (forget_stranger(tree, pid)) {
        waitpid(pid, NULL, WNOHANG);
        return;
    }
    struct process *process = tree_find(tree, pid);
    if (!process)
        process = tree_adopt(tree, pid, NULL);
    process->stale = true;
    process_read(tree, process, known_or(read_cpu_seconds(tree->fs, pid), process->clock_s));
    tree->found.count = 0;

    struct rusage usage = {0};
    double own[COUNTER_COUNT], inclusive[COUNTER_COUNT];
    wait_and_measure(tree, pid, &usage, process->reaped_counters);
    memcpy(inclusive, process->reaped_counters, sizeof inclusive);
    inclusive[METRIC_VOLUNTARY_SWITCHES] = inclusive[METRIC_INVOLUNTARY_SWITCHES] = NAN;
    bool childless = process->stat.state && !process_has_reaped(process);
    for (int i = 0; i < COUNTER_COUNT; i++)
        own[i] = childless && i != METRIC_CPU ? inclusive[i] : NAN;
    process_totals_read(&process->totals, own, inclusive);
    take_high_water(tree, process, (double)usage.ru_maxrss * KIB);
    process->reaped = true;
    process->parent = NULL;
    tree_mark_gone(tree, process);
}
