#include "writer/reduce/ending.h"

#include <math.h>

#include "proc/base/text.h"
#include "writer/summary/summary.h"

static void set_outcome(const double facts[FACT_COUNT], json_t *summary)
{
    json_object_set_new(summary, "complete", json_boolean(facts[FACT_COMPLETE] == 1));
    json_set_number(summary, "exit_status", facts[FACT_EXIT_STATUS]);
    json_set_number(summary, "signal", facts[FACT_SIGNAL]);
    if (facts[FACT_INTERRUPTED] == 1)
        json_object_set_new(summary, "interrupted", json_true());
    if (facts[FACT_ASKED_TO_STOP] == 1)
        json_object_set_new(summary, "asked_to_stop", json_true());
    if (facts[FACT_FAILED] == 1)
        json_object_set_new(summary, "failed", json_true());
}

static void set_methods(const double facts[FACT_COUNT], json_t *summary)
{
    for (int fact = 0; fact < FACT_COUNT; fact++)
        if (fact_table[fact].section && !isnan(facts[fact]))
            json_set_number(json_section(summary, fact_table[fact].section), fact_table[fact].key,
                            facts[fact]);
    json_t *sampling = json_section(summary, "sampling");
    if (facts[FACT_PSS_SOURCE] == PSS_FROM_ROLLUP)
        json_set_text(sampling, "pss_source", "smaps_rollup");
    else if (facts[FACT_PSS_SOURCE] == PSS_FROM_SMAPS)
        json_set_text(sampling, "pss_source", "smaps");
    else
        json_set_text(sampling, "pss_source", NULL);
    if (!isnan(facts[FACT_LACKS_CHILDREN_FILES]))
        json_set_text(sampling, "children_source",
                      facts[FACT_LACKS_CHILDREN_FILES] == 1 ? "scan" : "children");
    summary_set_metric(summary, METRIC_PROFILER_CPU, facts[FACT_PROFILER_CPU]);
}

static void add_unseen(json_t *summary, enum metric metric, double count)
{
    if (count > 0)
        summary_set_metric(summary, metric, known_or(summary_metric(summary, metric), 0) + count);
}

static void set_totals(const double facts[FACT_COUNT], json_t *summary)
{
    add_unseen(summary, METRIC_VOLUNTARY_SWITCHES, facts[FACT_UNSEEN_WAKEUPS]);
    add_unseen(summary, METRIC_INVOLUNTARY_SWITCHES, facts[FACT_UNSEEN_PREEMPTIONS]);
    if (facts[FACT_UNSEEN_WAKEUPS] > 0)
        json_set_number(summary, "unseen_wakeups", facts[FACT_UNSEEN_WAKEUPS]);
    double detached_s = summary_metric(summary, METRIC_CPU) - facts[FACT_COMMAND_CPU];
    json_set_number(summary, "detached_cpu_s", detached_s < 0 ? 0 : round(detached_s * 1e6) / 1e6);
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

/* On a large node the last mark of a process that samples followed may exceed them by drift. */
static bool is_drift(const double facts[FACT_COUNT], double sampled_bytes)
{
    double reaped = facts[FACT_LARGEST_REAPED], drift = facts[FACT_RSS_DRIFT];
    return drift > 0 && reaped <= sampled_bytes + drift && reaped < 1.5 * facts[FACT_LARGEST_SEEN];
}

static void raise_ceiling(json_t *summary, double bytes)
{
    json_set_number(json_section(summary, "peak"), "at_most_bytes",
                    fmax(round(bytes), summary_number(summary, "peak", "at_most_bytes")));
}

static void bound_peak(json_t *summary, double bytes, const char *cause, const char *remedy)
{
    raise_ceiling(summary, bytes);
    summary_warn(summary, "memory-lower-bound", "%s the peak may have been up to %s%s", cause,
                 human_bytes(bytes).text, remedy);
}

static void settle_peak(const double facts[FACT_COUNT], json_t *summary)
{
    double reaped = facts[FACT_LARGEST_REAPED];
    double at_most = summary_metric(summary, METRIC_PEAK_MEMORY) + reaped;
    if (!is_drift(facts, summary_metric(summary, METRIC_PEAK_MEMORY)))
        raise_peak(summary, reaped,
                   known_or(fmax(facts[FACT_LARGEST_SHARED], facts[FACT_LARGEST_REPEATED]), 0));
    double peak = summary_metric(summary, METRIC_PEAK_MEMORY);
    double tolerated = fmax(1.025 * peak, peak + MIB);
    double if_not_repeated = reaped - facts[FACT_LARGEST_SHARED];
    /* Too little doubt for a warning may still be too much for a memory limit. */
    if (facts[FACT_UNRESOLVED] > tolerated)
        raise_ceiling(summary, facts[FACT_UNRESOLVED]);
    if (facts[FACT_SHARED_CEILING] > tolerated)
        bound_peak(summary, facts[FACT_SHARED_CEILING],
                   "the job kept shared memory that processes may have filled and then left, "
                   "which the kernel does not show;",
                   "");
    else if (facts[FACT_LARGEST_REPEATED] > 0 && if_not_repeated > tolerated)
        bound_peak(summary, if_not_repeated,
                   "a process mapped a file twice, and ended before its pages could be told apart;",
                   "");
    else if (facts[FACT_UNRESOLVED] > 1.2 * peak + 64 * MIB)
        bound_peak(
            summary, facts[FACT_UNRESOLVED],
            "shared memory changed faster than it could be measured without slowing the job;", "");
    else if (reaped > 1.5 * facts[FACT_LARGEST_SEEN] && at_most > 1.1 * peak + 32 * MIB) {
        AUTO_FREE char *cause =
            text_format("a process reached %s between two samples; with what the others held,",
                        human_bytes(reaped).text);
        bound_peak(summary, at_most, cause, ". A shorter --interval would tell");
    }
}

void ending_apply(const double facts[FACT_COUNT], json_t *summary)
{
    set_outcome(facts, summary);
    set_methods(facts, summary);
    set_totals(facts, summary);
    settle_peak(facts, summary);
}
