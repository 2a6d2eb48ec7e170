/* capacity: how many copies of a run, or of a mix of runs, fit on a node. */
#include <math.h>
#include <unistd.h>

#include "analyze/commands.h"
#include "analyze/model/demand.h"
#include "proc/allocation.h"
#include "proc/base/file.h"
#include "proc/base/text.h"
#include "writer/summary/summary.h"

#define USUAL_HEADROOM_PERCENT 10.0
#define RISK 0.001
/* A job that keeps one core busy may measure a hair over it. */
#define CORE_TOLERANCE 1.02
#define MEMORY_MARGIN 1.2
#define TIME_MARGIN 1.5
#define MOST_COPIES 1e9

enum scenario { IDLE, TYPICAL, PEAK, SCENARIOS };

struct plan {
    ARRAY(struct demand_part) mix;
    double memory_bytes, usable_bytes, cores;
    struct buffer names;
    json_t *requests;
    bool misses_work;
};

static const struct answer_column columns[] = {
    {"scenario", "WHEN", CELL_WORD},
    {"copies", "COPIES"},
    {"limited_by", "LIMIT", CELL_WORD},
    {"shared_bytes", "SHARED", CELL_NUMBER, UNIT_BYTES},
    {"per_copy_bytes", "EACH", CELL_NUMBER, UNIT_BYTES},
    {"per_copy_cores", "CORES EACH"},
    {"copies_by_memory", "BY MEMORY"},
    {"copies_by_cpu", "BY CPU"},
};

static struct error *find_node(const struct request *request, struct plan *plan,
                               struct answer *answer)
{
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
    plan->memory_bytes = known_or(request->memory_bytes, allocation.memory_bytes);
    plan->usable_bytes = plan->memory_bytes * (1 - headroom / 100);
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

static void add_request(const struct run *run, const struct demand *demand, json_t *request)
{
    double mib =
        ceil((demand->peak.shared_bytes + demand->peak.copy_bytes) * MEMORY_MARGIN / MIB / 16) * 16;
    double minutes = ceil(run->wall_s * TIME_MARGIN / 60);
    json_set_text(request, "name", json_text_at(run->summary, "name"));
    /* A run that memory cut short shows neither how much it needs, nor for how long. */
    bool ran_out = json_object_get(run->summary, "out_of_memory");
    json_set_text(request, "mem", ran_out ? NULL : short_text_format("%.0fM", mib).text);
    json_set_number(request, "cpus_per_task", fmax(1, ceil(demand->peak.cores - 0.1)));
    /* A run that was not seen from its start to its end says nothing of how long one takes. */
    json_set_text(
        request, "time",
        ran_out || isnan(json_number_at(run->summary, "exit_status"))
            ? NULL
            : short_text_format("%02.0f:%02.0f:00", floor(minutes / 60), fmod(minutes, 60)).text);
}

static struct error *add_part(const struct request *request, const char *operand, struct plan *plan,
                              struct answer *answer)
{
    AUTO_FREE char *text = text_copy(operand);
    char *colon = file_exists(text) ? NULL : strrchr(text, ':');
    long count = 1;
    if (colon && colon[1] && !colon[1 + strspn(colon + 1, "-.0123456789")]) {
        *colon = '\0';
        TRY(error_wrap(parse_integer(colon + 1, 1, 1000000, &count), "the count in %s", operand));
    }
    AUTO_RUN struct run run;
    TRY(run_open(&run, text, request, answer));
    buffer_format(&plan->names, "%s%s%s", plan->names.length ? " + " : "",
                  count > 1 ? short_text_format("%ld × ", count).text : "",
                  json_text_at(run.summary, "name"));
    if (summary_has_warning(run.summary, "launcher")) {
        plan->misses_work = true;
        return NULL;
    }
    struct demand_part *part = array_push(&plan->mix);
    part->count = (double)count;
    TRY(demand_read(&run, &part->demand));
    add_request(&run, &part->demand, json_add_object(plan->requests));
    double queued_s = summary_metric(run.summary, METRIC_RUNQUEUE_WAIT),
           cpu_s = summary_metric(run.summary, METRIC_CPU);
    if (summary_was_throttled(run.summary))
        answer_warn(
            answer, "throttled",
            "%s was throttled for %s by a CPU quota. Without it, it would use more at once, "
            "so fewer copies fit at full speed",
            json_text_at(run.summary, "name"),
            human_seconds(summary_metric(run.summary, METRIC_THROTTLED)).text);
    else if (queued_s > 0.25 * cpu_s && queued_s > 0.1 * run.wall_s)
        answer_warn(answer, "contended",
                    "%s waited %s for a core and ran for %s. With cores to spare it would use more "
                    "at once, so fewer copies fit at full speed; record it on a quieter machine",
                    json_text_at(run.summary, "name"), human_seconds(queued_s).text,
                    human_seconds(cpu_s).text);
    if (summary_metric(run.summary, METRIC_MEMORY_GROWTH) > 0)
        answer_warn(answer, "growing",
                    "the memory of %s was still growing, so fewer copies will fit as time goes on",
                    json_text_at(run.summary, "name"));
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

static void add_scenario(const struct plan *plan, enum scenario scenario, json_t *row)
{
    static const char *const names[SCENARIOS] = {"idle", "typical", "peak"};
    struct load load = load_in(plan, scenario);
    bool known = !isnan(load.copy_bytes);
    double room_bytes = fmax(0, plan->usable_bytes - load.shared_bytes);
    double by_memory = fmin(floor(room_bytes / load.copy_bytes), MOST_COPIES);
    double by_cpu = floor(plan->cores / load.cores * (load.cores > 0.9 ? CORE_TOLERANCE : 1));
    if (scenario == TYPICAL)
        by_memory = typical_copies(plan, room_bytes, by_memory);
    double copies = fmin(by_memory, by_cpu);
    if (scenario == TYPICAL)
        load.copy_bytes =
            demand_at_risk(plan->mix.items, plan->mix.count, fmax(by_memory, 1), RISK) /
            fmax(by_memory, 1);
    json_set_text(row, "scenario", names[scenario]);
    json_set_number(row, "copies", known ? copies : NAN);
    const char *limit = by_cpu < by_memory ? "cpu" : "memory";
    json_set_text(row, "limited_by", known ? limit : NULL);
    json_set_number(row, "shared_bytes", round(load.shared_bytes));
    json_set_number(row, "per_copy_bytes", round(load.copy_bytes));
    json_set_number(row, "per_copy_cores", load.cores);
    json_set_number(row, "copies_by_memory", known ? by_memory : NAN);
    json_set_number(row, "copies_by_cpu", isfinite(by_cpu) ? by_cpu : NAN);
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
            ? " There is no figure for idle, since a run never was."
            : "");
    answer_paragraph(
        answer,
        "Typical assumes that the copies are independent and spend their time as this run did; "
        "memory then runs short under %s of the time. If they start or peak together, use peak.",
        human_share(RISK).text);
    size_t i;
    const json_t *request;
    json_array_foreach (plan->requests, i, request) {
        AUTO_FREE char *heading =
            text_format("For one %s (peak + %.0f%%, time + %.0f%%)", json_text_at(request, "name"),
                        100 * (MEMORY_MARGIN - 1), 100 * (TIME_MARGIN - 1));
        json_t *lines = answer_lines(answer, heading);
        if (*json_text_at(request, "mem"))
            lines_add(lines, "#SBATCH --mem=%s", json_text_at(request, "mem"));
        else
            lines_add(lines, "# It ran out of memory, so fewer copies fit: record it with more");
        lines_add(lines, "#SBATCH --cpus-per-task=%.0f", json_number_at(request, "cpus_per_task"));
        if (*json_text_at(request, "time"))
            lines_add(lines, "#SBATCH --time=%s", json_text_at(request, "time"));
    }
}

static void add_plan(const struct plan *plan, struct answer *answer)
{
    const json_t *node = json_object_get(answer->document, "node");
    answer_title(answer, "Copies of %s that fit", plan->names.data);
    answer_field(answer, "Node", "%s (%s) less %s%% headroom, and %s core%s (%s)",
                 human_bytes(plan->memory_bytes).text, json_text_at(node, "memory_source"),
                 plain_number(json_number_at(node, "headroom_percent")).text,
                 plain_number(plan->cores).text, text_plural(plan->cores),
                 json_text_at(node, "cores_source"));
    json_t *rows = answer_table(answer, "rows", "", columns, COUNT_OF(columns))->rows;
    for (enum scenario scenario = IDLE; scenario < SCENARIOS; scenario++)
        add_scenario(plan, scenario, json_add_object(rows));
    add_working(plan, answer);
}

struct error *ask_capacity(const struct request *request, struct answer *answer)
{
    struct plan plan = {.requests = json_list(answer->document, "sbatch")};
    struct error *error = find_node(request, &plan, answer);
    size_t parts = request->operands.count ? request->operands.count : 1;
    for (size_t i = 0; !error && i < parts; i++)
        error = add_part(request, request_operand(request, i, "last"), &plan, answer);
    if (!error && plan.misses_work) {
        json_array_clear(plan.requests);
        answer_title(answer, "How many copies of %s fit is unknown", plan.names.data);
        answer_paragraph(answer, "The recording leaves out the work that was done elsewhere. "
                                 "Record it again with runprof inside the launcher.");
    } else if (!error) {
        add_plan(&plan, answer);
    }
    array_free(&plan.mix);
    buffer_deinit(&plan.names);
    return error;
}
