#include "analyze/model/gpu_rows.h"

#include "analyze/model/computing.h"
#include "analyze/model/gpu_merge.h"
#include "analyze/store/jobs.h"
#include "proc/base/text.h"

enum { STEPS_A_BAR = 16, STEPS = STEPS_A_BAR * SPARKLINE_STEPS };

/* One machine's part. */
struct gpu_node {
    const char *host;
    struct names uuids, allotted_ids;
    ARRAY(struct gpu_merge) gpus; /* as the UUIDs */
    double allotted;
    bool saw_all;
};

struct gathering {
    struct gpu_rows *out;
    struct gpu_grid grid;
    number_array window_s, held_bytes; /* by step */
    double sum_of_peaks;
    bool narrowed;
};

static void node_deinit(struct gpu_node *node)
{
    array_each (gpu, &node->gpus)
        gpu_merge_deinit(gpu);
    array_free(&node->gpus);
    names_deinit(&node->uuids);
    names_deinit(&node->allotted_ids);
}

static struct gathering gathering_start(struct stretch extent, struct gpu_rows *out)
{
    *out =
        (struct gpu_rows){json_array(),      json_array(),    .extent = extent, .utilization = NAN,
                          .peak_bytes = NAN, .energy_j = NAN, .allotted = NAN,  .unused = NAN};
    struct gathering gathering = {out, {extent, STEPS}};
    array_extend(&gathering.window_s, STEPS);
    array_extend(&gathering.held_bytes, STEPS);
    return gathering;
}

static void gathering_deinit(struct gathering *gathering)
{
    array_free(&gathering->window_s);
    array_free(&gathering->held_bytes);
}

/* Each rank may be told of all of its node's GPUs, of its own only, or of its own as number 0. */
static void add_allotment(struct gpu_node *node, const struct run *run, struct gpu_rows *out)
{
    const json_t *section = json_object_get(run->summary, "gpu"), *id;
    const json_t *private =
        run->recording.anonymous ? run->recording.private_summary : run->summary;
    size_t i;
    json_array_foreach (json_object_get(json_object_get(private, "allocation"), "gpu_ids"), i, id) {
        AUTO_FREE char *text = json_is_string(id)
                                   ? text_copy(json_as_text(id))
                                   : text_copy(plain_number(json_as_number(id)).text);
        names_intern(&node->allotted_ids, text);
    }
    node->allotted = fmax(node->allotted, summary_number(run->summary, "allocation", "gpus"));
    if (node->allotted_ids.texts.count)
        node->allotted = fmax(node->allotted, (double)node->allotted_ids.texts.count);
    if (section && isnan(json_number_at(section, "used")))
        node->saw_all = false;
    if (!out->why_unmeasured && *json_text_at(section, "reason"))
        out->why_unmeasured = text_copy(json_text_at(section, "reason"));
}

static void add_processes(const struct run *run, const struct gpu_use *use, double rank,
                          struct gpu_merge *gpu)
{
    array_each (holder, &use->processes) {
        const struct run_process *process =
            run_process_at(run, (union cell){(double)holder->process});
        if (holder->process == NO_ROW || !(holder->peak_bytes > 0))
            continue;
        json_t *row = json_add_object(gpu->processes);
        json_set_number(row, "rank", rank);
        json_set_number(row, "pid", holder->pid);
        json_set_text(row, "role", process ? process->role : NULL);
        json_set_number(row, "peak_memory_bytes", holder->peak_bytes);
    }
}

static struct error *add_run(struct gathering *gathering, struct gpu_node *node, struct run *run,
                             double rank)
{
    add_allotment(node, run, gathering->out);
    gathering->narrowed |= run->narrowed;
    for (size_t step = 0; step < STEPS; step++) {
        struct stretch whole = gpu_grid_step(&gathering->grid, step);
        double launch_s = gathering->grid.launch_s;
        double share = run->narrowed ? window_share(&run->window, whole.start_s - launch_s,
                                                    whole.end_s - launch_s)
                                     : 1;
        gathering->window_s.items[step] =
            fmax(gathering->window_s.items[step], share * (whole.end_s - whole.start_s));
    }
    if (!run_has_gpus(run))
        return NULL;
    gathering->sum_of_peaks += summary_metric(run->summary, METRIC_PEAK_GPU_MEMORY);
    TRY(run_load_processes(run));
    AUTO_GPU_USES struct gpu_uses uses;
    TRY(gpu_uses_read(run, gathering->grid, &uses));
    array_each (use, &uses.all) {
        size_t position = names_intern(&node->uuids, use->uuid);
        if (position == node->gpus.count)
            gpu_merge_init(array_push(&node->gpus), use, STEPS);
        gpu_merge_add(&node->gpus.items[position], use, rank);
        add_processes(run, use, rank, &node->gpus.items[position]);
    }
    return NULL;
}

static void set_sparkline(const struct gathering *gathering, const struct gpu_merge *gpu,
                          const json_t *row, struct gpu_sparkline *out)
{
    out->is_anyones = isnan(json_number_at(row, "utilization"));
    if (out->is_anyones && isnan(json_number_at(row, "device_utilization")))
        return;
    const number_array *busy_s =
        gpu_merge_busy_s(gpu, out->is_anyones ? GPU_OF_DEVICE : GPU_OF_JOB);
    for (size_t first = 0; first < STEPS; first += STEPS_A_BAR) {
        double bar_busy_s = 0, bar_s = 0;
        for (size_t step = first; step < first + STEPS_A_BAR; step++) {
            bar_busy_s += busy_s->items[step];
            bar_s += (out->is_anyones ? &gpu->device_known_s : &gathering->window_s)->items[step];
        }
        *array_push(&out->busy) = bar_s > 0 ? fmin(1, bar_busy_s / bar_s) : NAN;
    }
}

static void widen(struct gpu_range *range, size_t step, double value)
{
    while (range->most.count <= step)
        *array_push(&range->least) = *array_push(&range->most) = NAN;
    range->least.items[step] = fmin(range->least.items[step], value);
    range->most.items[step] = fmax(range->most.items[step], value);
}

static void add_to_ranges(const struct gathering *gathering, const struct gpu_merge *gpu,
                          const json_t *row)
{
    const number_array *busy_s = gpu_merge_busy_s(gpu, GPU_OF_JOB);
    bool has_use = !isnan(json_number_at(row, "utilization")),
         has_memory = !isnan(json_number_at(row, "peak_memory_bytes"));
    for (size_t step = 0; step < STEPS; step++) {
        double known_s = gathering->window_s.items[step] - gpu->silent_s.items[step];
        bool is_known = known_s > gpu->silent_s.items[step];
        if (has_use)
            widen(&gathering->out->use, step,
                  is_known ? fmin(1, busy_s->items[step] / known_s) : NAN);
        if (has_memory)
            widen(&gathering->out->memory, step, is_known ? gpu->held_bytes.items[step] : NAN);
    }
}

static int by_index(const void *a, const void *b)
{
    return COMPARE(json_number_at(((const struct gpu_merge *)a)->first, "index"),
                   json_number_at(((const struct gpu_merge *)b)->first, "index"));
}

static void finish_node(struct gathering *gathering, struct gpu_node *node)
{
    struct gpu_rows *out = gathering->out;
    AUTO_JSON json_t *rows = json_array();
    array_sort(&node->gpus, by_index);
    array_each (gpu, &node->gpus)
        gpu_merge_describe(gpu, seconds_sum(&gathering->window_s), gathering->narrowed,
                           json_add_object(rows));
    for (size_t i = 0; i < node->gpus.count; i++) {
        const struct gpu_merge *gpu = &node->gpus.items[i];
        json_t *row = json_array_get(rows, i), *process;
        json_set_text(row, "gpu", gpu_label(rows, i).text);
        size_t position = json_array_size(out->gpus), k;
        if (position < COUNT_OF(out->sparklines))
            set_sparkline(gathering, gpu, row, &out->sparklines[position]);
        add_to_ranges(gathering, gpu, row);
        json_array_append(out->gpus, row);
        json_array_foreach (gpu->processes, k, process) {
            json_object_set(process, "gpu", json_object_get(row, "gpu"));
            json_object_set(process, "uuid", json_object_get(row, "uuid"));
            json_set_text(process, "host", node->host);
            json_array_append(out->processes, process);
        }
        for (size_t step = 0; step < STEPS; step++)
            gathering->held_bytes.items[step] += gpu->held_bytes.items[step];
    }
    for (size_t i = 0; i < node->gpus.count; i++)
        json_set_text(json_array_get(rows, i), "host", node->host);
    out->allotted = known_sum(out->allotted, node->allotted);
    if (node->saw_all && !isnan(node->allotted))
        out->unused = known_sum(out->unused, fmax(0, node->allotted - (double)node->gpus.count));
}

static void finish(const struct gathering *gathering)
{
    struct gpu_rows *out = gathering->out;
    size_t count = json_array_size(out->gpus), i;
    double utilization = 0, peaks = 0, energy_j = 0, at_once = 0;
    const json_t *row;
    json_array_foreach (out->gpus, i, row) {
        utilization += json_number_at(row, "utilization");
        peaks += json_number_at(row, "peak_memory_bytes");
        energy_j += json_number_at(row, "energy_j");
    }
    array_each (bytes, &gathering->held_bytes)
        at_once = fmax(at_once, *bytes);
    rows_sort(out->processes, "peak_memory_bytes");
    if (!count)
        return;
    out->utilization = utilization / (double)count;
    out->energy_j = energy_j;
    if (!isnan(peaks))
        out->peak_bytes = gathering->narrowed ? at_once : gathering->sum_of_peaks;
}

struct error *gpu_rows_of_run(struct run *run, struct gpu_rows *out)
{
    __attribute__((cleanup(gathering_deinit))) struct gathering gathering =
        gathering_start(run_extent(run), out);
    __attribute__((cleanup(node_deinit))) struct gpu_node node = {
        json_text_at(run->summary, "host"), .allotted = NAN, .saw_all = !run_is_rank(run)};
    TRY(add_run(&gathering, &node, run, NAN));
    finish_node(&gathering, &node);
    finish(&gathering);
    return NULL;
}

static struct error *open_rank(struct run *run, const struct entry *rank,
                               const struct request *request)
{
    if (!request)
        return run_open_whole(run, rank);
    AUTO_ANSWER struct answer unused;
    answer_init(&unused);
    return run_open(run, rank->path, request, &unused);
}

static struct error *add_node(struct gathering *gathering, const struct entry *job,
                              const entry_list *ranks, const struct request *request)
{
    __attribute__((cleanup(node_deinit))) struct gpu_node node = {
        entry_node(ranks->items[0]), .allotted = NAN, .saw_all = job->complete};
    array_each (rank, ranks) {
        /* A rank that ended before the window has no part in it. */
        if (request && request->from_s > (*rank)->metrics[METRIC_WALL]) {
            node.saw_all = false;
            continue;
        }
        AUTO_RUN struct run run = {0};
        TRY(open_rank(&run, *rank, request));
        gathering->grid.launch_s = (*rank)->started_s - job->started_s;
        TRY(add_run(gathering, &node, &run,
                    entry_rank(*rank) < 0 ? NAN : (double)entry_rank(*rank)));
    }
    finish_node(gathering, &node);
    return NULL;
}

/* Spares a job without GPUs the opening of every rank. */
static struct error *may_have_gpus(const struct entry *job, const entry_list *ranks, bool *out)
{
    AUTO_RUN struct run first;
    TRY(run_open_whole(&first, ranks->items[0]));
    *out = json_object_get(first.summary, "gpu") || job_has_gpu_metrics(job);
    return NULL;
}

struct error *gpu_rows_of_job(const struct entry *job, const struct request *request,
                              struct gpu_rows *out)
{
    struct stretch extent = {request ? fmax(0, request->from_s) : 0,
                             fmin(request ? request->to_s : INFINITY, job->metrics[METRIC_WALL])};
    __attribute__((cleanup(gathering_deinit))) struct gathering gathering =
        gathering_start(extent, out);
    const entry_list *ranks =
        job->ranks.count ? &job->ranks : &(entry_list){(struct entry **)&job, 1};
    bool has_gpus;
    TRY(may_have_gpus(job, ranks, &has_gpus));
    if (!has_gpus)
        return NULL;
    AUTO_NAMES struct names hosts = {0};
    ARRAY(entry_list) nodes = {0};
    array_each (rank, ranks) {
        size_t node = names_intern(&hosts, entry_node(*rank));
        array_extend(&nodes, node + 1);
        *array_push(&nodes.items[node]) = *rank;
    }
    struct error *error = NULL;
    array_each (node, &nodes) {
        error = error ? error : add_node(&gathering, job, node, request);
        array_free(node);
    }
    array_free(&nodes);
    finish(&gathering);
    return error;
}

void gpu_rows_deinit(struct gpu_rows *rows)
{
    json_decref(rows->gpus);
    json_decref(rows->processes);
    for (size_t i = 0; i < COUNT_OF(rows->sparklines); i++)
        array_free(&rows->sparklines[i].busy);
    array_free(&rows->use.least);
    array_free(&rows->use.most);
    array_free(&rows->memory.least);
    array_free(&rows->memory.most);
    free(rows->why_unmeasured);
}
