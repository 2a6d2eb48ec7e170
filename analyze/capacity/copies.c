#include "analyze/capacity/copies.h"

#include <math.h>
#include <unistd.h>

#include "analyze/capacity/gpu_need.h"
#include "proc/allocation.h"
#include "proc/base/text.h"
#include "writer/summary/summary.h"

#define USUAL_HEADROOM_PERCENT 10.0
#define RISK 0.001
/* A job that keeps one core busy may measure a hair over it. */
#define CORE_TOLERANCE 1.02
#define MOST_COPIES 1e9

enum scenario { IDLE, TYPICAL, PEAK, SCENARIOS };

static const struct answer_column columns[] = {
    {"scenario", "WHEN", CELL_WORD},
    {"copies", "COPIES"},
    {"limited_by", "LIMIT", CELL_WORD},
    {"shared_bytes", "SHARED", CELL_NUMBER, UNIT_BYTES},
    {"per_copy_bytes", "EACH", CELL_NUMBER, UNIT_BYTES},
    {"per_copy_cores", "CORES EACH"},
    {"copies_by_memory", "BY MEMORY"},
    {"copies_by_cpu", "BY CPU"},
    {"copies_by_gpu"},
    {"per_copy_gpu_bytes"},
};

struct error *plan_init(const struct request *request, struct plan *plan, struct answer *answer)
{
    *plan = (struct plan){.gpus = NAN, .gpu_bytes = NAN};
    struct procfs fs;
    struct allocation allocation;
    AUTO_ERROR struct error *ignored = procfs_init(&fs, "/proc");
    allocation_read(&fs, getpid(), &allocation);
    procfs_deinit(&fs);
    allocation_deinit(&allocation);
    double headroom = known_or(request->headroom_percent, USUAL_HEADROOM_PERCENT);
    if (headroom >= 100)
        return error_format("--headroom must be below 100");
    if (request->memory_bytes <= 0)
        return error_format("--memory must be above 0");
    if (request->gpu_memory_bytes <= 0)
        return error_format("--gpu-memory must be above 0");
    if (request->gpus > MOST_GPUS)
        return error_format("--gpus must be at most %d", MOST_GPUS);
    plan->usable_share = 1 - headroom / 100;
    plan->memory_bytes = known_or(request->memory_bytes, allocation.memory_bytes);
    plan->usable_bytes = plan->memory_bytes * plan->usable_share;
    plan->cores = known_or(request->cores, allocation.cores);
    const char *given = request->node_as_recorded ? "as recorded" : "given";
    json_t *node = json_section(answer->document, "node");
    json_set_number(node, "memory_bytes", plan->memory_bytes);
    json_set_text(node, "memory_source",
                  isnan(request->memory_bytes) ? allocation.memory_source : given);
    json_set_number(node, "cores", plan->cores);
    json_set_text(node, "cores_source", isnan(request->cores) ? allocation.cores_source : given);
    json_set_number(node, "headroom_percent", headroom);
    return NULL;
}

void plan_deinit(struct plan *plan)
{
    array_free(&plan->mix);
    array_free(&plan->gpu_mix);
    buffer_deinit(&plan->names);
}

static void add_gpu_part(const json_t *summary, double count, struct plan *plan,
                         struct answer *answer)
{
    struct gpu_tally tally = {0};
    gpu_tally_add(&tally, summary);
    struct gpu_need need = gpu_tally_finish(&tally);
    if (isnan(need.bytes))
        answer_warn(answer, "gpu-unknown",
                    "the GPU memory of %s is unknown, and may let fewer copies fit",
                    json_text_at(summary, "name"));
    if (!(need.bytes > 0))
        return;
    *array_push(&plan->gpu_mix) = (struct gpu_part){count, need.used, need.bytes};
    plan->gpus = fmax(plan->gpus, fmin(fmax(need.used, need.allotted), MOST_GPUS));
    plan->gpu_bytes = fmin(plan->gpu_bytes, need.total_bytes);
}

struct error *plan_add(const struct run *run, long count, const char *remark, struct plan *plan,
                       struct answer *answer)
{
    buffer_format(&plan->names, "%s%s%s%s", plan->names.length ? " + " : "",
                  count > 1 ? short_text_format("%ld × ", count).text : "",
                  json_text_at(run->summary, "name"), remark);
    if (summary_has_warning(run->summary, "launcher")) {
        plan->misses_work = true;
        return NULL;
    }
    struct demand_part *part = array_push(&plan->mix);
    part->count = (double)count;
    TRY(demand_read(run, &part->demand));
    add_gpu_part(run->summary, part->count, plan, answer);
    if (json_object_get(run->summary, "out_of_memory"))
        answer_warn(answer, "needs-more", "%s ran out of memory, so fewer copies fit",
                    json_text_at(run->summary, "name"));
    double queued_s = summary_metric(run->summary, METRIC_RUNQUEUE_WAIT),
           cpu_s = summary_metric(run->summary, METRIC_CPU);
    if (summary_was_throttled(run->summary))
        answer_warn(
            answer, "throttled",
            "%s was throttled for %s by a CPU quota. Without it, it would use more at once, "
            "so fewer copies fit at full speed",
            json_text_at(run->summary, "name"),
            human_seconds(summary_metric(run->summary, METRIC_THROTTLED)).text);
    else if (queued_s > 0.25 * cpu_s && queued_s > 0.1 * run->wall_s)
        answer_warn(answer, "contended",
                    "%s waited %s for a core and ran for %s. With cores to spare it would use more "
                    "at once, so fewer copies fit at full speed; record it on a quieter machine",
                    json_text_at(run->summary, "name"), human_seconds(queued_s).text,
                    human_seconds(cpu_s).text);
    if (summary_metric(run->summary, METRIC_MEMORY_GROWTH) > 0)
        answer_warn(answer, "growing",
                    "the memory of %s was still growing, so fewer copies will fit as time goes on",
                    json_text_at(run->summary, "name"));
    return NULL;
}

/* Of one whole mix. Different runs are not taken to share files. */
static struct load load_in(const struct plan *plan, enum scenario scenario)
{
    struct load sum = {0};
    array_each (part, &plan->mix) {
        const struct demand *demand = &part->demand;
        const struct load *const loads[SCENARIOS] = {
            [IDLE] = &demand->idle, [TYPICAL] = &demand->mean, [PEAK] = &demand->peak};
        const struct load *load = loads[scenario];
        sum.shared_bytes += scenario == IDLE ? load->shared_bytes : demand->peak.shared_bytes;
        sum.copy_bytes += part->count * load->copy_bytes;
        sum.cores += part->count * load->cores;
    }
    return sum;
}

static double typical_copies(const struct plan *plan, double room_bytes, double most)
{
    double fits = 0;
    while (fits < most) {
        double trial = ceil((fits + most) / 2);
        if (demand_at_risk(plan->mix.items, plan->mix.count, trial, RISK) <= room_bytes)
            fits = trial;
        else
            most = trial - 1;
    }
    return fits;
}

static double gpu_bytes_of(const struct plan *plan)
{
    double bytes = NAN;
    array_each (part, &plan->gpu_mix)
        bytes = known_sum(bytes, part->count * part->gpus * part->bytes);
    return bytes;
}

static void add_scenario(const struct plan *plan, enum scenario scenario, double by_gpu,
                         json_t *row)
{
    static const char *const names[SCENARIOS] = {"idle", "typical", "peak"};
    struct load load = load_in(plan, scenario);
    bool known = !isnan(load.copy_bytes);
    double room_bytes = fmax(0, plan->usable_bytes - load.shared_bytes);
    double by_memory = fmin(floor(room_bytes / load.copy_bytes), MOST_COPIES);
    double by_cpu = floor(plan->cores / load.cores * (load.cores > 0.9 ? CORE_TOLERANCE : 1));
    if (scenario == TYPICAL)
        by_memory = typical_copies(plan, room_bytes, by_memory);
    double copies = fmin(fmin(by_memory, by_cpu), by_gpu);
    if (scenario == TYPICAL)
        load.copy_bytes =
            demand_at_risk(plan->mix.items, plan->mix.count, fmax(by_memory, 1), RISK) /
            fmax(by_memory, 1);
    json_set_text(row, "scenario", names[scenario]);
    json_set_number(row, "copies", known ? copies : NAN);
    const char *limit = by_cpu < by_memory ? "cpu" : "memory";
    if (by_gpu < fmin(by_memory, by_cpu))
        limit = "gpu";
    json_set_text(row, "limited_by", known ? limit : NULL);
    json_set_number(row, "shared_bytes", round(load.shared_bytes));
    json_set_number(row, "per_copy_bytes", round(load.copy_bytes));
    json_set_number(row, "per_copy_cores", load.cores);
    json_set_number(row, "copies_by_memory", known ? by_memory : NAN);
    json_set_number(row, "copies_by_cpu", isfinite(by_cpu) ? by_cpu : NAN);
    json_set_number(row, "copies_by_gpu", known ? by_gpu : NAN);
    json_set_number(row, "per_copy_gpu_bytes", gpu_bytes_of(plan));
}

static void add_working(const struct plan *plan, struct answer *answer)
{
    answer_paragraph(
        answer,
        "By memory is (%s − shared) / each, and by CPU is %s / cores each. Copies share programs "
        "and libraries; each has its own heap, stacks, page tables and huge pages, with what was "
        "swapped out.%s",
        human_bytes(plan->usable_bytes).text, human_number(plan->cores).text,
        isnan(load_in(plan, IDLE).copy_bytes)
            ? " There is no figure for idle, since a run never was, or may not have been."
            : "");
    answer_paragraph(
        answer,
        "Typical assumes that the copies are independent and spend their time as this run did; "
        "memory then runs short under %s of the time. If they start or peak together, use peak.",
        human_share(RISK).text);
    if (plan->gpu_mix.count)
        answer_paragraph(
            answer,
            "By GPU, each holds its peak of %s throughout, and what it has on one GPU must fit "
            "there whole. Copies that share a GPU take turns, so they may run slower.",
            human_bytes(gpu_bytes_of(plan)).text);
}

/* Unknown if no run holds GPU memory, or if that of the node is. */
static double add_node_gpus(const struct request *request, struct plan *plan, struct answer *answer)
{
    json_t *node = json_section(answer->document, "node");
    double gpus = request->gpus < 0 ? plan->gpus : (double)request->gpus;
    double bytes = known_or(request->gpu_memory_bytes, plan->gpu_bytes);
    json_set_number(node, "gpus", gpus);
    json_set_number(node, "gpu_memory_bytes", bytes);
    if (!plan->gpu_mix.count)
        return NAN;
    if (isnan(bytes) && gpus > 0) {
        answer_warn(answer, "gpu-unknown",
                    "the size of the GPUs is unknown; give it with --gpu-memory");
        return NAN;
    }
    answer_field(answer, "GPUs", "%.0f (%s) with %s each (%s), less the same headroom", gpus,
                 request->gpus < 0 ? "as recorded" : "given", human_bytes(bytes).text,
                 isnan(request->gpu_memory_bytes) ? "as recorded" : "given");
    return gpu_packing_copies(&plan->gpu_mix, (size_t)gpus, bytes * plan->usable_share,
                              MOST_COPIES);
}

static void show_gpu_column(struct section *table)
{
    array_each (column, &table->columns) {
        if (text_equal(column->key, "copies_by_gpu"))
            column->heading = "BY GPU";
        if (text_equal(column->key, "per_copy_cores"))
            column->heading = "CORES"; /* to make room */
    }
}

void plan_answer(const struct request *request, struct plan *plan, struct answer *answer)
{
    if (plan->misses_work) {
        answer_title(answer, "How many copies of %s fit is unknown", plan->names.data);
        answer_paragraph(answer, "The recording leaves out the work that was done elsewhere. "
                                 "Record it again with runprof inside the launcher.");
        return;
    }
    const json_t *node = json_object_get(answer->document, "node");
    answer_title(answer, "Copies of %s that fit", plan->names.data);
    answer_field(answer, "Node", "%s (%s) less %s%% headroom, and %s core%s (%s)",
                 human_bytes(plan->memory_bytes).text, json_text_at(node, "memory_source"),
                 plain_number(json_number_at(node, "headroom_percent")).text,
                 plain_number(plan->cores).text, text_plural(plan->cores),
                 json_text_at(node, "cores_source"));
    double by_gpu = add_node_gpus(request, plan, answer);
    struct section *table = answer_table(answer, "rows", "", columns, COUNT_OF(columns));
    if (!isnan(by_gpu))
        show_gpu_column(table);
    for (enum scenario scenario = IDLE; scenario < SCENARIOS; scenario++)
        add_scenario(plan, scenario, by_gpu, json_add_object(table->rows));
    add_working(plan, answer);
}
