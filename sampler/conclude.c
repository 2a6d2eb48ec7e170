#include "sampler/conclude.h"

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
    recorder_warn(
        recorder, "sampling-stopped",
        "sampling %s after %s; CPU totals are the kernel's for the command and those it waited for",
        monitor->running ? "was stuck in /proc" : "was not possible",
        human_seconds(sampled_s).text);
}

/* The kernel's mark catches what no sample did, though not when it was, nor who else held what. */
static void raise_peak(json_t *summary, double mark_bytes, double shared_bytes)
{
    double sampled = summary_metric(summary, METRIC_PEAK_MEMORY),
           inferred = mark_bytes - shared_bytes;
    if (!(mark_bytes > 0))
        return;
    summary_set_metric(summary, METRIC_LARGEST_PROCESS,
                       fmax(mark_bytes, summary_metric(summary, METRIC_LARGEST_PROCESS)));
    if (inferred <= 1.01 * sampled + MIB)
        return;
    json_t *peak = json_section(summary, "peak");
    summary_set_metric(summary, METRIC_PEAK_MEMORY, inferred);
    json_object_set_new(peak, "inferred", json_true());
    if (!(sampled > 0.8 * inferred))
        json_set_number(peak, "time_s", NAN);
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

static void add_tree_results(const struct monitor *monitor, json_t *summary)
{
    const struct tree *tree = &monitor->tree;
    const struct pss_scanner *scanner = &monitor->scanner;
    for (int i = 0; i < COUNTER_COUNT; i++)
        if (tree->unsampled[i] > 0)
            summary_set_metric(summary, i,
                               known_or(summary_metric(summary, i), 0) + tree->unsampled[i]);
    if (tree->unsampled[METRIC_VOLUNTARY_SWITCHES] > 0)
        json_set_number(summary, "unseen_wakeups", tree->unsampled[METRIC_VOLUNTARY_SWITCHES]);
    double sampled_bytes = summary_metric(summary, METRIC_PEAK_MEMORY);
    raise_peak(summary, tree->largest_reaped_bytes, tree->largest_shared_bytes);
    json_set_number(
        summary, "detached_cpu_s",
        monitor->options->pid
            ? NAN
            : round(fmax(0, summary_metric(summary, METRIC_CPU) - tree->root_cpu_s) * 1e6) / 1e6);
    json_t *sampling = json_section(summary, "sampling");
    json_set_text(sampling, "pss_source", scanner->file);
    json_set_text(sampling, "children_source", tree->lacks_children_files ? "scan" : "children");
    json_set_number(sampling, "sweeps", (double)scanner->scans);
    json_set_number(sampling, "sweep_s", scanner->cost_s);
    double peak = summary_metric(summary, METRIC_PEAK_MEMORY);
    if (scanner->unresolved_bytes > 1.2 * peak + 64 * MIB)
        recorder_warn(tree->recorder, "memory-lower-bound",
                      "shared memory changed faster than it could be measured without slowing the "
                      "job; the peak may have been up to %s",
                      human_bytes(scanner->unresolved_bytes).text);
    double at_most = sampled_bytes + tree->largest_reaped_bytes;
    if (tree->largest_reaped_bytes > 1.5 * tree->largest_seen_bytes &&
        at_most > 1.1 * peak + 32 * MIB)
        recorder_warn(tree->recorder, "memory-lower-bound",
                      "a process reached %s between two samples; with what the others held, the "
                      "peak may have been up to %s. A shorter --interval would tell",
                      human_bytes(tree->largest_reaped_bytes).text, human_bytes(at_most).text);
    if (monitor->job->ended && !monitor->options->follow)
        warn_of_survivors(tree);
}

void conclude(struct monitor *monitor)
{
    struct recorder *recorder = monitor->recorder;
    const struct job *job = monitor->job;
    json_t *summary = recorder->summary;
    recorder_take_over(recorder);
    bool finished = monitor->finished;
    if (!finished)
        add_row_from_rusage(monitor);
    summarizer_finish(&recorder->summarizer, summary);
    if (finished)
        add_tree_results(monitor, summary);
    else
        raise_peak(summary, (double)job->usage.ru_maxrss * KIB, 0);
    bool has_status = job->pid && job->ended;
    json_set_number(summary, "exit_status",
                    has_status && WIFEXITED(job->status) ? (double)WEXITSTATUS(job->status) : NAN);
    json_set_number(summary, "signal",
                    has_status && WIFSIGNALED(job->status) ? (double)WTERMSIG(job->status) : NAN);
    json_object_set_new(summary, "complete", json_true());
    /* A service is meant to be stopped that way, but a run of a battery is then not a whole one. */
    if (job->interrupted && monitor->options->battery)
        json_object_set_new(summary, "interrupted", json_true());
    summary_set_metric(summary, METRIC_PROFILER_CPU, clock_seconds(CLOCK_PROCESS_CPUTIME_ID));
}
