#include "analyze/model/ranks.h"

#include <math.h>

#include "analyze/model/node_traffic.h"
#include "analyze/model/polling.h"
#include "analyze/store/groups.h"
#include "analyze/store/jobs.h"
#include "proc/base/text.h"
#include "writer/summary/allotment.h"
#include "writer/summary/describe_cgroup.h"
#include "writer/summary/summary.h"

/* Smaller changes of a rank's memory wait until they add up. */
#define NOTABLE_SHARE 0.002

struct change {
    double time_s, bytes;
};

struct node {
    ARRAY(struct change) changes;
    double cores, most_cores;
    double offset_s, level_bytes; /* of the rank being read */
    json_t *traffic;
};

static void set_level(struct node *node, double time_s, double bytes)
{
    *array_push(&node->changes) =
        (struct change){node->offset_s + time_s, bytes - node->level_bytes};
    node->level_bytes = bytes;
}

static void add_level(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    struct node *node = context;
    if (fabs(row[METRIC_MEMORY].number - node->level_bytes) > NOTABLE_SHARE * node->level_bytes)
        set_level(node, row[TREE_TIME].number, row[METRIC_MEMORY].number);
}

/* What it did apart from waiting for the others. */
static struct error *add_stacks(const struct run *run, json_t *row)
{
    AUTO_WEIGHTS struct weights weights;
    TRY(weights_read(run, CLOCK_CPU, false, &weights));
    if (!(weights.activity_s[ACTIVITY_CPU] > weights.activity_s[ACTIVITY_UNCOVERED]))
        return NULL;
    double polling_s = 0;
    frame_path path = {0};
    for (size_t stack = 0; stack < weights.seconds.count; stack++) {
        if (!(weights.seconds.items[stack] > 0))
            continue;
        profile_path(&weights.profile, (long)stack, false, &path);
        size_t depth = polling_depth(&path), outer = depth;
        while (outer < path.count && !frame_is_mpi(path.items[outer]))
            outer++;
        if (outer < path.count) {
            polling_s += weights.seconds.items[stack];
            weights.seconds.items[stack] = 0;
        }
    }
    ranking ranks = {0};
    profile_rank(&weights.profile, &weights.seconds, &(struct ranking_rules){RANK_FUNCTION},
                 &ranks);
    json_set_number(row, "mpi_polling_s", polling_s);
    json_set_number(row, "work_s", fmax(0, weights.cpu_s - polling_s));
    json_set_text(row, "hottest", ranks.count ? ranks.items[0].frame->function : NULL);
    json_set_number(row, "hottest_s", ranks.count ? ranks.items[0].self_s : NAN);
    array_free(&ranks);
    array_free(&path);
    return NULL;
}

struct rank_row {
    json_t *row;
    enum rank_state state;
};

static void set_status(const struct entry *rank, bool live, struct rank_row *out)
{
    if (live) {
        json_set_text(out->row, "status", "running");
    } else if (!rank->complete) {
        json_set_text(out->row, "status", "cut off");
        out->state = RANK_KILLED;
    } else if (rank->failed) {
        json_set_text(out->row, "status", outcome_phrase(rank->outcome, rank->outcome_word).text);
        out->state = rank->outcome == OUTCOME_KILLED ? RANK_KILLED : RANK_FAILED;
    } else {
        json_set_text(out->row, "status", "ok");
    }
}

static void set_cgroup(const json_t *summary, json_t *row)
{
    const json_t *cgroup = json_object_get(summary, "cgroup");
    const char *owner = json_text_at(cgroup, "owner");
    json_set_text(row, "cgroup_owner", *owner ? owner : NULL);
    json_set_number(row, "cgroup_id", json_number_at(cgroup, "id"));
    json_set_number(row, "cgroup_version", json_number_at(cgroup, "version"));
    json_set_number(row, "peak_cgroup_memory_bytes",
                    summary_metric(summary, METRIC_PEAK_CGROUP_MEMORY));
    json_set_number(row, "cgroup_unreclaimable_bytes",
                    json_number_at(cgroup, "unreclaimable_bytes"));
    json_set_number(row, "cgroup_cache_bytes",
                    summary_number(cgroup, "highest_sample", "cache_bytes"));
    json_set_number(row, "sacct_bytes", cgroup_sacct_bytes(summary));
}

static struct error *read_rank(const struct entry *job, const struct entry *rank, struct node *node,
                               struct rank_row *out)
{
    json_t *row = json_object();
    *out = (struct rank_row){row, RANK_SOUND};
    AUTO_RUN struct run run;
    TRY(run_open_whole(&run, rank));
    json_set_number(row, "rank", fmax(0, (double)entry_rank(rank)));
    json_set_text(row, "host", entry_node(rank));
    json_set_text(row, "id", rank->id);
    set_status(rank, run.recording.live, out);
    json_set_number(row, "wall_s", rank->metrics[METRIC_WALL]);
    json_set_number(row, "cpu_s", rank->metrics[METRIC_CPU]);
    json_set_number(row, "peak_memory_bytes", rank->metrics[METRIC_PEAK_MEMORY]);
    json_set_number(row, "peak_gpu_memory_bytes", rank->metrics[METRIC_PEAK_GPU_MEMORY]);
    json_set_number(row, "gpu_utilization", rank->metrics[METRIC_GPU_UTILIZATION]);
    json_set_number(row, "mpi_polling_s", NAN);
    json_set_number(row, "work_s", NAN);
    set_cgroup(run.summary, row);
    struct allotment allotment = allotment_read(run.summary);
    node->cores += allotment.share;
    node->most_cores = allotment.node_limit;
    node_traffic_add_rank(node->traffic, run.summary);
    node->offset_s = rank->started_s - job->started_s;
    TRY(recording_scan(&run.recording, TABLE_TREE, COLUMN(TREE_TIME) | COLUMN(METRIC_MEMORY),
                       add_level, node));
    set_level(node, run.wall_s + 1e-6, 0);
    return run_has_stacks(&run) ? add_stacks(&run, row) : NULL;
}

static int by_time(const void *a, const void *b)
{
    return COMPARE(((const struct change *)a)->time_s, ((const struct change *)b)->time_s);
}

static void describe_node(const entry_list *ranks, struct node *node, json_t *row)
{
    double held = 0, peak = NAN, peak_s = NAN, peaks = NAN, cpu_s = 0;
    array_sort(&node->changes, by_time);
    array_each (change, &node->changes) {
        held += change->bytes;
        if (held > known_or(peak, 0)) {
            peak = held;
            peak_s = change->time_s;
        }
    }
    array_each (rank, ranks) {
        peak = fmax(peak, (*rank)->metrics[METRIC_PEAK_MEMORY]);
        peaks = known_sum(peaks, (*rank)->metrics[METRIC_PEAK_MEMORY]);
        cpu_s += (*rank)->metrics[METRIC_CPU];
    }
    json_set_text(row, "host", entry_node(ranks->items[0]));
    json_set_number(row, "ranks", (double)ranks->count);
    json_set_number(row, "cores", fmin(node->cores, node->most_cores));
    json_set_number(row, "cpu_s", cpu_s);
    json_set_number(row, "peak_memory_bytes", peak);
    json_set_number(row, "peak_time_s", peak_s);
    json_set_number(row, "sum_of_peaks_bytes", peaks);
    json_object_set_new(row, "node_traffic", node->traffic);
}

static int by_rank(const void *a, const void *b)
{
    return COMPARE(json_number_at(((const struct rank_row *)a)->row, "rank"),
                   json_number_at(((const struct rank_row *)b)->row, "rank"));
}

struct error *ranks_read(const struct entry *job, json_t *ranks, rank_states *states, json_t *nodes)
{
    AUTO_GROUPS group_list groups = {0};
    ARRAY(struct rank_row) rows = {0};
    struct error *error = NULL;
    groups_split(job->ranks.count ? &job->ranks : &(entry_list){(struct entry **)&job, 1},
                 "node,host", &groups);
    array_each (group, &groups) {
        struct node node = {.traffic = json_object()};
        for (size_t i = 0; !error && i < group->runs.count; i++)
            error = read_rank(job, group->runs.items[i], &node, array_push(&rows));
        describe_node(&group->runs, &node, json_add_object(nodes));
        array_free(&node.changes);
    }
    array_sort(&rows, by_rank);
    array_each (rank, &rows) {
        json_array_append_new(ranks, rank->row);
        *array_push(states) = rank->state;
    }
    array_free(&rows);
    return error;
}
