#include "sampler/info/tree_facts.h"

#include <math.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "proc/base/text.h"

/* The briefest commands do not pay for the read. */
#define OWN_MEMORY_FROM_S 0.1

static enum pss_source pss_source_of(const struct pss_scanner *scanner)
{
    if (!scanner->file)
        return PSS_FROM_NOWHERE;
    return text_equal(scanner->file, "smaps") ? PSS_FROM_SMAPS : PSS_FROM_ROLLUP;
}

static void write_own_memory(struct tree_facts *facts, const struct tree *tree)
{
    struct process_status status;
    if (read_status(tree->fs, whole_process(getpid()), NULL, &status))
        return;
    double bytes =
        status.anonymous_rss_bytes + status.shmem_rss_bytes + status.values[METRIC_PAGE_TABLES];
    if (bytes > facts->own_bytes) {
        facts->own_bytes = bytes;
        recorder_fact(tree->recorder, FACT_PROFILER_MEMORY, bytes);
    }
}

void tree_facts_write(struct tree_facts *facts, const struct tree *tree,
                      const struct pss_scanner *scanner, bool is_last)
{
    struct recorder *recorder = tree->recorder;
    bool may_raise_peak = tree->largest_reaped_bytes != facts->largest_reaped_bytes;
    if (!is_last && !may_raise_peak && tree->now_s < facts->due_s)
        return;
    /* They thin out as the run ages. */
    facts->due_s = tree->now_s + fmax(1, tree->now_s / 50);
    facts->largest_reaped_bytes = tree->largest_reaped_bytes;

    if (tree->adopter)
        recorder_fact(recorder, FACT_COMMAND_CPU, tree->root_cpu_s);
    recorder_fact(recorder, FACT_UNSEEN_WAKEUPS, tree->unsampled[METRIC_VOLUNTARY_SWITCHES]);
    recorder_fact(recorder, FACT_UNSEEN_PREEMPTIONS, tree->unsampled[METRIC_INVOLUNTARY_SWITCHES]);
    recorder_fact(recorder, FACT_LARGEST_REAPED, tree->largest_reaped_bytes);
    recorder_fact(recorder, FACT_LARGEST_SEEN, tree->largest_seen_bytes);
    recorder_fact(recorder, FACT_LARGEST_SHARED, tree->largest_shared_bytes);
    recorder_fact(recorder, FACT_UNRESOLVED, scanner->unresolved_bytes);
    recorder_fact(recorder, FACT_LARGEST_REPEATED, tree->largest_repeated_bytes);
    recorder_fact(recorder, FACT_SHARED_CEILING, tree->shared.ceiling_bytes);
    if (tree->shared.tmpfs_peak_bytes >= MIB)
        recorder_fact(recorder, FACT_TMPFS, tree->shared.tmpfs_peak_bytes);
    recorder_fact(recorder, FACT_RSS_DRIFT, tree->rss_drift_bytes);
    recorder_fact(recorder, FACT_PSS_SOURCE, pss_source_of(scanner));
    recorder_fact(recorder, FACT_LACKS_CHILDREN_FILES, tree->lacks_children_files);
    recorder_fact(recorder, FACT_PSS_SCANS, (double)scanner->scans);
    recorder_fact(recorder, FACT_PSS_SCAN_TIME, scanner->cost_s);
    recorder_fact(recorder, FACT_PROFILER_CPU, clock_seconds(CLOCK_PROCESS_CPUTIME_ID));
    if (tree->now_s >= OWN_MEMORY_FROM_S)
        write_own_memory(facts, tree);
}
