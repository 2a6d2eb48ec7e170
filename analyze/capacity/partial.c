#include "analyze/capacity/partial.h"

#include <math.h>
#include <signal.h>

#include "proc/base/text.h"

/* What a shell returns for a command that a signal ended. */
enum { SIGNAL_STATUS = 128 };

static const struct {
    const char *warning, *words;
} by_warning[] = {
    {"launcher", "had its work done elsewhere. Record it with runprof inside the launcher"},
    {"survivors", "left processes running that were not measured. Record it with --follow"},
    {"swapped",
     "was partly swapped out, which hides memory and stretches time. Record it with more memory"},
    {"damaged", "has a damaged recording. Record it again"},
    {"recording-failed", "was not saved in full. Record it again"},
    {"sampling-stopped", "was not sampled to its end. Record it again"},
    {"sampling-gap", "has a gap in its samples, which may hide a peak. Record it again"},
    {"no-proc", "ran where /proc could not be read"},
    {"no-pss", "ran on a kernel that does not show shared memory"},
    {"process-hidden", "had a process that runprof may not see"},
    {"pss-unreadable", "had a process whose memory runprof may not read"},
    {"cpu-lower-bound", "had processes whose use the kernel did not keep"},
};

static struct gap gap(const char *code, const char *words)
{
    return (struct gap){code, text_copy(words)};
}

struct gap gap_in_ending(const json_t *summary)
{
    double status = json_number_at(summary, "exit_status"),
           signal = json_number_at(summary, "signal");
    if (json_object_get(summary, "out_of_memory"))
        return gap(
            "out-of-memory",
            json_is_true(json_object_get(json_object_get(summary, "out_of_memory"), "certain"))
                ? "ran out of memory, so it needs more than it had. Record it with more"
                : "seems to have run out of memory. Record it with more");
    if (summary_has_warning(summary, "running"))
        return gap("running", "is still running. Ask again when it has ended");
    if (!summary_complete(summary))
        return gap("unfinished", "was cut off, as at a time limit. Record it to its end");
    if (json_object_get(summary, "attached_pid"))
        return gap("attached",
                   "was watched with --pid, so not from start to end. Start it under runprof");
    if (json_object_get(summary, "asked_to_stop") || json_object_get(summary, "interrupted") ||
        signal == SIGTERM || signal == SIGKILL || signal == SIGXCPU ||
        status == SIGNAL_STATUS + SIGTERM)
        return gap("stopped", "was stopped, as at a time limit. Record it to its end");
    if (signal > 0 || status > 0 || json_object_get(summary, "failed"))
        return (struct gap){
            "failed",
            text_format("failed (%s), so it may have ended early. Record a run that succeeds",
                        summary_outcome_word(summary).text)};
    if (isnan(status))
        return gap("unfinished", "went on after its recording ended. Record it without --duration");
    return (struct gap){0};
}

struct gap gap_find(const struct run *run)
{
    if (run_is_imported(run))
        return gap("imported", "was imported, and has only totals. Record it with runprof");
    struct gap found = gap_in_ending(run->summary);
    if (found.code)
        return found;
    for (size_t i = 0; i < COUNT_OF(by_warning); i++)
        if (summary_has_warning(run->summary, by_warning[i].warning))
            return gap(by_warning[i].warning, by_warning[i].words);
    if (summary_has_warning(run->summary, "memory-lower-bound") &&
        isnan(summary_number(run->summary, "peak", "at_most_bytes")))
        return gap("memory-lower-bound",
                   "may have had a higher peak than was seen. Record it again");
    if (!(summary_metric(run->summary, METRIC_PEAK_MEMORY) > 0))
        return gap("no-samples", "was too short for a sample of its memory");
    return found;
}
