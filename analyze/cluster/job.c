#include "analyze/cluster/job.h"

#include <math.h>

#include "analyze/cluster/cgroups.h"
#include "analyze/cluster/job_traffic.h"
#include "analyze/model/ranks.h"
#include "analyze/store/jobs.h"
#include "analyze/tables/gpu_table.h"
#include "proc/base/text.h"

enum { USUAL_ROWS = 16, NAMED_RANGES = 12, MISSING_LIMIT = 1 << 20 };

/* Extra work that takes less of the wall time than this holds no job up. */
#define SLIGHT_SHARE_OF_WALL 0.01

static const struct answer_column rank_columns[] = {
    {"rank", "RANK"},
    {"host", "NODE", CELL_TEXT},
    {"wall_s", "WALL", CELL_NUMBER, UNIT_SECONDS},
    {"cpu_s", "CPU", CELL_NUMBER, UNIT_SECONDS},
    {"mpi_polling_s", "POLLING", CELL_NUMBER, UNIT_SECONDS},
    {"peak_memory_bytes", "MEMORY", CELL_NUMBER, UNIT_BYTES},
    {"status", "STATUS", CELL_WORD},
    {"hottest", "HOTTEST", CELL_TEXT},
    {"work_s"},
    {"id"},
    {"peak_gpu_memory_bytes"},
    {"gpu_utilization"},
    {"peak_cgroup_memory_bytes"},
};

static const struct answer_column node_columns[] = {
    {"host", "NODE", CELL_TEXT},
    {"ranks", "RANKS"},
    {"cores", "CORES"},
    {"cpu_s", "CPU", CELL_NUMBER, UNIT_SECONDS},
    {"peak_memory_bytes", "PEAK AT ONCE", CELL_NUMBER, UNIT_BYTES},
    {"peak_time_s", "AT", CELL_NUMBER, UNIT_SECONDS},
    {"sum_of_peaks_bytes", "SUM OF PEAKS", CELL_NUMBER, UNIT_BYTES},
};

/* Of the rows that have the value. */
struct column_sum {
    double sum, count;
    const json_t *largest;
};

static struct column_sum sum_of(const json_t *rows, const char *key)
{
    struct column_sum sum = {0};
    size_t i;
    const json_t *row;
    json_array_foreach (rows, i, row) {
        double value = json_number_at(row, key);
        if (isnan(value))
            continue;
        sum.sum += value;
        sum.count++;
        if (!sum.largest || value > json_number_at(sum.largest, key))
            sum.largest = row;
    }
    return sum;
}

/* "; 3 missing (2, 5-6)" */
static void describe_ranks(struct buffer *out, const json_t *ranks, const char *what)
{
    size_t count = json_array_size(ranks), ranges = 0, first = 0;
    for (; first < count && ranges < NAMED_RANGES; ranges++) {
        size_t last = first;
        while (json_as_number(json_array_get(ranks, last + 1)) ==
               json_as_number(json_array_get(ranks, last)) + 1)
            last++;
        if (ranges == 0)
            buffer_format(out, "; %zu %s (rank ", count, what);
        else
            buffer_add_text(out, ", ");
        buffer_format(out, "%.0f", json_as_number(json_array_get(ranks, first)));
        if (last > first)
            buffer_format(out, "-%.0f", json_as_number(json_array_get(ranks, last)));
        first = last + 1;
    }
    if (first < count)
        buffer_add_text(out, ", ...");
    if (count > 0)
        buffer_add_char(out, ')');
}

static void add_census(const struct entry *job, const json_t *ranks, const rank_states *states,
                       const json_t *nodes, struct answer *answer)
{
    json_t *missing = json_list(answer->document, "missing_ranks"),
           *killed = json_list(answer->document, "killed_ranks"),
           *failed = json_list(answer->document, "failed_ranks");
    long size = job->ranks.count ? job_size(job) : 1;
    size_t next = 0;
    for (long rank = 0; rank < size && rank < MISSING_LIMIT; rank++) {
        if (json_number_at(json_array_get(ranks, next), "rank") != (double)rank) {
            json_array_append_new(missing, json_integer(rank));
            continue;
        }
        enum rank_state state = states->items[next++];
        if (state != RANK_SOUND)
            json_array_append_new(state == RANK_KILLED ? killed : failed, json_integer(rank));
    }
    AUTO_BUFFER struct buffer trouble = {0};
    describe_ranks(&trouble, missing, "missing");
    describe_ranks(&trouble, killed, "killed");
    describe_ranks(&trouble, failed, "failed");
    answer_field(answer, "Ranks", "%ld on %zu node%s, for %s%s", size, json_array_size(nodes),
                 text_plural((double)json_array_size(nodes)),
                 human_seconds(job->metrics[METRIC_WALL]).text, buffer_text(&trouble));
    if (json_array_size(missing))
        answer_warn(answer, "missing-ranks",
                    "%zu of %ld ranks have no recording here, and every figure leaves them out",
                    json_array_size(missing), size);
}

static void add_efficiency(const struct entry *job, const json_t *ranks, const json_t *nodes,
                           struct answer *answer)
{
    double cores = sum_of(nodes, "cores").sum, cpu_s = job->metrics[METRIC_CPU],
           efficiency = cores > 0 ? cpu_s / (cores * job->metrics[METRIC_WALL]) : NAN;
    if (efficiency > 1)
        efficiency = 1;
    struct column_sum polling = sum_of(ranks, "mpi_polling_s");
    double polling_share = polling.sum / (polling.sum + sum_of(ranks, "work_s").sum);
    json_set_number(answer->document, "wall_s", job->metrics[METRIC_WALL]);
    json_set_number(answer->document, "cpu_s", cpu_s);
    json_set_number(answer->document, "cpu_efficiency", efficiency);
    json_set_number(answer->document, "mpi_polling_share", polling_share);
    if (isnan(efficiency))
        answer_field(answer, "CPU", "%s", human_seconds(cpu_s).text);
    else
        answer_field(answer, "CPU", "%s, which is %s of the %s cores allotted",
                     human_seconds(cpu_s).text, human_share(efficiency).text,
                     plain_number(cores).text);
    if (polling.sum > 0)
        answer_field(answer, "Polling", "%s of the CPU time went to polling in MPI%s",
                     human_share(polling_share).text,
                     polling.count < (double)json_array_size(ranks)
                         ? ", in the ranks that have stacks"
                         : "");
    const json_t *fullest = sum_of(nodes, "peak_memory_bytes").largest;
    if (fullest)
        answer_field(answer, "Memory", "at most %s on a node at one time (%s)",
                     human_bytes(json_number_at(fullest, "peak_memory_bytes")).text,
                     json_text_at(fullest, "host"));
}

/* A rank that waits in MPI keeps its core busy, so only stacks can tell its work from its waiting.
 */
static void add_balance(const json_t *ranks, double wall_s, struct answer *answer)
{
    struct column_sum work = sum_of(ranks, "work_s"), cpu = sum_of(ranks, "cpu_s");
    bool by_stacks =
        work.count > 1 && (work.count == cpu.count || sum_of(ranks, "mpi_polling_s").sum > 0);
    struct column_sum basis = by_stacks ? work : cpu;
    double most_s = json_number_at(basis.largest, by_stacks ? "work_s" : "cpu_s"),
           mean_s = basis.sum / basis.count, excess = most_s / mean_s - 1;
    bool is_slight = most_s - mean_s < SLIGHT_SHARE_OF_WALL * wall_s;
    bool has_straggler = excess > BALANCED_WITHIN && !is_slight;
    json_set_number(answer->document, "imbalance_percent", 100 * excess);
    json_set_number(answer->document, "straggler",
                    has_straggler ? json_number_at(basis.largest, "rank") : NAN);
    if (basis.count < 2)
        return;
    AUTO_BUFFER struct buffer text = {0};
    if (has_straggler)
        buffer_format(&text, "rank %.0f on %s is the straggler, with %s of %s, %s above the mean",
                      json_number_at(basis.largest, "rank"), json_text_at(basis.largest, "host"),
                      human_seconds(most_s).text, by_stacks ? "work" : "CPU time",
                      human_share(excess).text);
    else if (excess > BALANCED_WITHIN)
        buffer_format(&text, "no rank has over %s more %s than the mean, too little to matter",
                      human_seconds(most_s - mean_s).text, by_stacks ? "work" : "CPU time");
    else
        buffer_format(&text, "no rank has over %s more %s than the mean",
                      human_share(BALANCED_WITHIN).text, by_stacks ? "work" : "CPU time");
    if (has_straggler && *json_text_at(basis.largest, "hottest"))
        buffer_format(&text, "; %s of it in %s",
                      human_seconds(json_number_at(basis.largest, "hottest_s")).text,
                      json_text_at(basis.largest, "hottest"));
    if (!by_stacks)
        buffer_add_text(&text, ". That counts polling in MPI as work; --stacks tells them apart");
    else if (work.count < cpu.count)
        buffer_format(&text, ". That is among the %.0f ranks that have stacks", work.count);
    answer_field(answer, "Balance", "%s", text.data);
}

struct error *job_add(const struct request *request, const struct entry *job, struct answer *answer)
{
    json_t *ranks = json_list(answer->document, "rows"),
           *nodes = json_list(answer->document, "nodes");
    AUTO_FREE rank_states states = {0};
    TRY(ranks_read(job, ranks, &states, nodes));
    json_set_text(answer->document, "job", entry_tag(job, "job"));
    json_set_text(answer->document, "step", entry_tag(job, "step"));
    AUTO_FREE char *caption = select_caption(job);
    answer_title(answer, "%s", caption);
    add_census(job, ranks, &states, nodes, answer);
    add_efficiency(job, ranks, nodes, answer);
    cgroups_add(ranks, nodes, answer);
    job_add_traffic(job, nodes, answer);
    AUTO_GPU_ROWS struct gpu_rows gpus;
    TRY(gpu_rows_of_job(job, NULL, &gpus));
    AUTO_FREE char *gpu_line = gpu_rows_describe(&gpus);
    if (gpu_line)
        answer_field(answer, "GPUs", "%s", gpu_line);
    add_balance(ranks, job->metrics[METRIC_WALL], answer);
    size_t shown = request_top(request, USUAL_ROWS);
    answer_table(answer, "nodes", "", node_columns, COUNT_OF(node_columns))->shown = shown;
    answer_table(answer, "rows", "", rank_columns, COUNT_OF(rank_columns))->shown = shown;
    gpu_table_add(answer, "gpus", &gpus, shown);
    /* Where not all are shown, the largest are. */
    if (shown && request->format != FORMAT_JSON && request->format != FORMAT_CSV &&
        json_array_size(ranks) > shown) {
        rows_sort(ranks, "cpu_s");
        rows_sort(ranks, "work_s");
        rows_sort(nodes, "peak_memory_bytes");
    }
    return NULL;
}
