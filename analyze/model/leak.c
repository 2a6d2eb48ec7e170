#include "analyze/model/leak.h"

#include <math.h>

#include "writer/summary/summary.h"

#define HOURLY_BELOW (100 * KIB)

struct search {
    const struct run *run;
    struct growth growth;
    const struct growth_figures *figures;
    struct ends {
        double first, last;
    } * levels; /* by process */
};

static void add_tree(void *context, enum table_id table, const union cell *row)
{
    struct search *search = context;
    if (window_includes(&search->run->window, row[TREE_TIME].number))
        growth_add(&search->growth, table, row);
}

static void add_process(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    struct search *search = context;
    long process = row_number(row[SAMPLE_PROCESS], search->run->processes.count);
    double bytes = known_or(growth_level(row), 0);
    if (process != NO_ROW && row[SAMPLE_TIME].number <= search->figures->from_s)
        search->levels[process].first = bytes;
    if (process != NO_ROW && row[SAMPLE_TIME].number <= search->figures->to_s)
        search->levels[process].last = bytes;
}

struct error *leak_find(struct run *run, struct leak *out)
{
    struct search search = {run, .figures = &out->growth};
    TRY(recording_scan(&run->recording, TABLE_TREE, GROWTH_COLUMNS | COLUMN(TREE_TIME), add_tree,
                       &search));
    *out = (struct leak){growth_find(&search.growth, summary_metric(run->summary, METRIC_STARTUP)),
                         .limit_bytes = summary_number(run->summary, "allocation", "memory_bytes"),
                         .until_limit_s = NAN};
    if (!(out->growth.bytes_per_s > 0))
        return NULL;
    out->until_limit_s =
        fmax(0, out->limit_bytes - out->growth.last_bytes) / out->growth.bytes_per_s;
    TRY(run_load_processes(run));
    AUTO_FREE struct ends *levels = allocate(run->processes.count, sizeof *levels);
    search.levels = levels;
    TRY(recording_scan(&run->recording, TABLE_PROCESS_SAMPLES,
                       GROWTH_COLUMNS | COLUMN(SAMPLE_TIME) | COLUMN(SAMPLE_PROCESS), add_process,
                       &search));
    for (size_t i = 0; i < run->processes.count; i++) {
        double share = (levels[i].last - levels[i].first) /
                       (out->growth.bytes_per_s * (out->growth.to_s - out->growth.from_s));
        if (share > out->process_share) {
            out->process = &run->processes.items[i];
            out->process_share = share;
        }
    }
    return NULL;
}

/* By the hour, where a second's worth means nothing to a reader. */
static struct short_text rate(double bytes_per_s, bool hourly)
{
    return short_text_format("%s/%s", human_bytes(bytes_per_s * (hourly ? 3600 : 1)).text,
                             hourly ? "h" : "s");
}

struct short_text leak_rate(double bytes_per_s)
{
    return rate(bytes_per_s, bytes_per_s < HOURLY_BELOW);
}

void leak_describe(const struct leak *leak, struct buffer *out)
{
    const struct growth_figures *growth = &leak->growth;
    bool hourly = growth->bytes_per_s < HOURLY_BELOW;
    buffer_format(
        out, "%s (95%% interval %s to %s) from %s to %s", rate(growth->bytes_per_s, hourly).text,
        rate(growth->low_bytes_per_s, hourly).text, rate(growth->high_bytes_per_s, hourly).text,
        human_seconds(growth->from_s).text, human_seconds(growth->to_s).text);
    if (leak->process)
        buffer_format(out, ", %s in %s (pid %d)",
                      leak->process_share > 0.9 ? "nearly all"
                                                : human_share(leak->process_share).text,
                      leak->process->role, leak->process->pid);
    if (!isnan(leak->limit_bytes))
        buffer_format(out, "; at that rate it would reach the %s limit in %s",
                      human_bytes(leak->limit_bytes).text, human_seconds(leak->until_limit_s).text);
}
