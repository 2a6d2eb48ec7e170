#include "sampler/last_rows.h"

#include <math.h>
#include <sys/wait.h>

#include "proc/base/clock.h"
#include "proc/base/text.h"
#include "sampler/processes/reap.h"

enum { NAMED_SURVIVORS = 3 };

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

static void warn_of_survivors(const struct tree *tree)
{
    size_t count = tree_living(tree), named = 0;
    AUTO_BUFFER struct buffer names = {0};
    array_each (item, &tree->processes) {
        const struct process *process = *item;
        if (!process_is_zombie(process) && named++ < NAMED_SURVIVORS)
            buffer_format(&names, "%s%s (pid %d)", names.length ? ", " : "",
                          process->program.role ? process->program.role : process->stat.name,
                          process->pid);
    }
    if (count)
        recorder_warn(tree->recorder, "survivors",
                      "%zu process%s still running, and no longer measured: %s%s. Use --follow to "
                      "wait for %s",
                      count, count == 1 ? " is" : "es are", names.data,
                      count > NAMED_SURVIVORS ? ", ..." : "", count == 1 ? "it" : "them");
}

void last_rows_write(struct monitor *monitor)
{
    struct recorder *recorder = monitor->recorder;
    const struct job *job = monitor->job;
    recorder_take_over(recorder);
    if (!monitor->finished)
        add_row_from_rusage(monitor);
    else if (job->ended && !monitor->options->follow)
        warn_of_survivors(&monitor->tree);
    bool has_status = job->pid && job->ended;
    if (has_status && WIFEXITED(job->status))
        recorder_fact(recorder, FACT_EXIT_STATUS, WEXITSTATUS(job->status));
    if (has_status && WIFSIGNALED(job->status))
        recorder_fact(recorder, FACT_SIGNAL, WTERMSIG(job->status));
    /* A service is meant to be stopped that way, but a run of a battery is then not a whole one. */
    if (job->interrupted && monitor->options->battery)
        recorder_fact(recorder, FACT_INTERRUPTED, 1);
    recorder_fact(recorder, FACT_PROFILER_CPU, clock_seconds(CLOCK_PROCESS_CPUTIME_ID));
    recorder_fact(recorder, FACT_COMPLETE, 1);
}
