#include "sampler/last_rows.h"

#include <math.h>
#include <sys/wait.h>

#include "proc/base/clock.h"
#include "proc/base/text.h"
#include "sampler/processes/reap.h"
#include "sampler/processes/survivors.h"

#define BRIEF_THREADS_S 0.25
#define BRIEF_THREADS_SHARE 0.5

static void add_row_from_rusage(struct monitor *monitor)
{
    struct recorder *recorder = monitor->recorder;
    union cell row[TREE_COLUMNS];
    double counters[COUNTER_COUNT];
    schema_blank_row(TABLE_TREE, row);
    const struct job *job = monitor->job;
    bool has_usage = job->pid && job->ended;
    rusage_counters(&job->usage, counters);
    if (!has_usage)
        metrics_set_unknown(counters, COUNTER_COUNT);
    for (int i = 0; i < COUNTER_COUNT; i++)
        row[i].number =
            isnan(counters[i]) ? NAN : fmax(counters[i], recorder->summarizer.last[i].number);
    row[TREE_TIME].number =
        (has_usage && !monitor->options->follow ? job->end_s : clock_now()) - job->start_s;
    double sampled_s = known_or(recorder->summarizer.last[TREE_TIME].number, 0);
    recorder_add(recorder, TABLE_TREE, row);
    recorder_fact(recorder, FACT_UNSEEN_WAKEUPS, NAN);
    recorder_fact(recorder, FACT_UNSEEN_PREEMPTIONS, NAN);
    recorder_fact(recorder, FACT_LARGEST_REAPED, (double)job->usage.ru_maxrss * KIB);
    recorder_warn(
        recorder, "sampling-stopped",
        "sampling %s after %s; CPU totals are the kernel's for the command and those it waited for",
        monitor->running ? "was stuck" : "was not possible", human_seconds(sampled_s).text);
}

/* The kernel keeps no sum of run-queue time, so what a thread waited goes with it. */
static void warn_of_brief_threads(const struct tree *tree)
{
    double cpu_s = tree->recorder->summarizer.last[METRIC_CPU].number;
    if (tree->unfollowed_cpu_s > fmax(BRIEF_THREADS_S, BRIEF_THREADS_SHARE * cpu_s))
        recorder_warn(tree->recorder, "runqueue-lower-bound",
                      "threads too brief to be sampled used %s of the CPU time, and the kernel "
                      "forgets how long they waited for a core; runqueue_wait_s is a lower bound",
                      human_share(fmin(tree->unfollowed_cpu_s / cpu_s, 1)).text);
}

void last_rows_write(struct monitor *monitor)
{
    struct recorder *recorder = monitor->recorder;
    const struct job *job = monitor->job;
    recorder_take_over(recorder);
    if (!monitor->finished)
        add_row_from_rusage(monitor);
    else if (job->ended && !monitor->options->follow)
        survivors_warn(&monitor->tree);
    if (monitor->finished)
        warn_of_brief_threads(&monitor->tree);
    bool has_status = job->pid && job->ended;
    if (has_status && WIFEXITED(job->status))
        recorder_fact(recorder, FACT_EXIT_STATUS, WEXITSTATUS(job->status));
    if (has_status && WIFSIGNALED(job->status))
        recorder_fact(recorder, FACT_SIGNAL, WTERMSIG(job->status));
    if (job->interrupted)
        recorder_fact(recorder, FACT_ASKED_TO_STOP, 1);
    /* A service is meant to be stopped that way, but a run of a battery is then not a whole one. */
    if (job->interrupted && monitor->options->battery)
        recorder_fact(recorder, FACT_INTERRUPTED, 1);
    recorder_fact(recorder, FACT_PROFILER_CPU,
                  clock_seconds(CLOCK_PROCESS_CPUTIME_ID) + monitor->tree.helpers_cpu_s);
    recorder_fact(recorder, FACT_COMPLETE, 1);
}
