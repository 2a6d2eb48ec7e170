/* Findings about too few cores, or too many. */
#include "analyze/findings/rules.h"
#include "proc/base/text.h"

#define QUEUE_PERCENT 30
#define LOST_PERCENT 10
#define CROWDED_THREADS_PER_CORE 1.75
/* The kernel and runprof itself come to less. */
#define OTHERS_LEAST_CORES 0.25
#define UNUSED_SHORTEST_S 0.8
/* With a margin, so that one busy core of two counts. */
#define USED_SHARE 0.52
/* A job that computes for less than this share of its quota was not what used it up. */
#define THROTTLED_LEAST_USE 0.1

static struct finding blame_own_threads(const struct facts *facts, const char *waited)
{
    const struct crowding *crowding = &facts->crowding;
    if (!(crowding->ready_threads >= CROWDED_THREADS_PER_CORE * fmax(1, crowding->cores)))
        return NO_FINDING;
    bool more_cores_help = crowding->own_cost_s >= LOST_PERCENT / 100.0 * facts->wall_s;
    struct short_text cores = short_text_format("%s core%s", plain_number(crowding->cores).text,
                                                text_plural(crowding->cores));
    struct finding finding = {.question = "procs --by thread",
                              .at_stake_s = more_cores_help ? crowding->own_cost_s : NAN,
                              .weight = 0.05,
                              .precedes_plain = true};
    if (crowding->is_pinned) {
        finding.evidence = text_format(
            "%s: about %.0f of its own busy threads are pinned to %s, of the %s that it may use.",
            waited, crowding->ready_threads, cores.text, plain_number(facts->usable_cores).text);
        finding.advice = text_copy("Look for what sets their affinity, such as taskset, "
                                   "OMP_PROC_BIND or the launcher's binding");
        return finding;
    }
    const char *source =
        json_text_at(json_object_get(facts->run->summary, "allocation"), "cores_source");
    const char *limit = "the machine has";
    if (!text_equal(source, "machine"))
        limit = text_equal(source, "cgroup") ? "its CPU quota is" : "its affinity allows";
    finding.evidence = text_format("%s: it has about %.0f busy threads of its own, and %s %s.",
                                   waited, crowding->ready_threads, limit, cores.text);
    finding.advice = text_format("%s no more threads or workers than cores (see OMP_NUM_THREADS)",
                                 more_cores_help ? "Give it more cores, or start" : "Start");
    return finding;
}

static struct finding blame_others(const struct facts *facts, const char *waited)
{
    const struct crowding *crowding = &facts->crowding;
    double others_s = facts->machine_cpu_s - facts->metrics[METRIC_CPU];
    if (others_s < OTHERS_LEAST_CORES * facts->wall_s)
        return NO_FINDING;
    double cost_s = crowding->other_cost_s;
    /* A thread that queues only to spin for a GPU loses nothing. */
    if (facts->polling.gpu_s > 0)
        cost_s = fmin(cost_s, facts->budget.cause_s[CAUSE_NO_CORE]);
    /* Bursts of its own threads also make a queue, but only others can have filled the cores. */
    if (!(others_s >= cost_s / 2 && cost_s >= FINDING_SHORTEST_S &&
          cost_s >= LOST_PERCENT / 100.0 * facts->wall_s))
        return NO_FINDING;
    return (struct finding){
        .evidence = text_format("%s, while other programs kept %.1f cores busy: the machine was "
                                "contended, so the wall time is not the job's own.",
                                waited, others_s / facts->wall_s),
        .advice = text_copy("Run it on cores that are reserved for it, or at a quieter time"),
        .question = "procs --by thread",
        .at_stake_s = cost_s};
}

static struct finding find_contention(const struct facts *facts)
{
    double cpu_s = facts->metrics[METRIC_CPU], queued_s = facts->metrics[METRIC_RUNQUEUE_WAIT];
    if (!(queued_s >= FINDING_SHORTEST_S && queued_s > QUEUE_PERCENT / 100.0 * cpu_s &&
          queued_s > LOST_PERCENT / 100.0 * facts->wall_s))
        return NO_FINDING;
    const char *waiter = facts->crowding.waiter;
    AUTO_FREE char *who = waiter ? text_format(", mostly %s,", waiter) : text_copy("");
    AUTO_FREE char *waited =
        text_format("Its threads%s waited %s for a core, against %s of running", who,
                    human_seconds(queued_s).text, human_seconds(cpu_s).text);
    struct finding own = NO_FINDING;
    if (facts->crowding.own_queued_s >= facts->crowding.other_queued_s)
        own = blame_own_threads(facts, waited);
    return own.evidence ? own : blame_others(facts, waited);
}

// clang-format off
const struct rule rule_contended = {
    "contended", find_contention,
    "Threads wait for a core for over " TEXT_OF(QUEUE_PERCENT) "% of their CPU time. Either it has "
    TEXT_OF(CROWDED_THREADS_PER_CORE) " busy threads or more for each core that they may run on, "
    "or other programs use " TEXT_OF(OTHERS_LEAST_CORES) " cores and cost it "
    TEXT_OF(LOST_PERCENT) "% of the run",
    "throttled"};
// clang-format on

/* ", mostly in ROLE", or nothing. Allocated. */
static char *main_worker(const struct facts *facts)
{
    const json_t *busiest = json_array_get(json_object_get(facts->run->summary, "roles"), 0);
    if (!(json_number_at(busiest, "cpu_s") > facts->metrics[METRIC_CPU] / 2))
        return text_copy("");
    return text_format(", mostly in %s", json_text_at(busiest, "role"));
}

static struct finding find_throttling(const struct facts *facts)
{
    double throttled_s = facts->metrics[METRIC_THROTTLED], cpu_s = facts->metrics[METRIC_CPU];
    /* The kernel sums it over the cores that were held back at once. */
    double lost_s = throttled_s / fmax(1, (cpu_s + throttled_s) / facts->wall_s);
    if (!(lost_s >= FINDING_SHORTEST_S && lost_s >= LOST_PERCENT / 100.0 * facts->wall_s &&
          cpu_s >= THROTTLED_LEAST_USE * fmin(1, facts->usable_cores) * facts->wall_s))
        return NO_FINDING;
    const json_t *allocation = json_object_get(facts->run->summary, "allocation");
    AUTO_FREE char *size =
        text_equal(json_text_at(allocation, "cores_source"), "cgroup")
            ? text_format(" of %s core%s", plain_number(facts->usable_cores).text,
                          text_plural(facts->usable_cores))
            : text_copy(", which others share,");
    AUTO_FREE char *worker = main_worker(facts);
    return (struct finding){
        .evidence = text_format("Its cgroup's CPU quota%s held it back for %s of the run. It "
                                "computed for %s%s, and was throttled for %s.",
                                size, facts_share(facts, lost_s).text, human_seconds(cpu_s).text,
                                worker, human_seconds(throttled_s).text),
        .advice = text_copy("Raise the CPU limit of its container or job, or run it on a compute "
                            "node"),
        .question = "procs --by thread",
        .at_stake_s = lost_s};
}

const struct rule rule_throttled = {
    "throttled", find_throttling,
    "Its cgroup's CPU quota holds it back for " TEXT_OF(LOST_PERCENT) "% of the run or more"};

/* A container's or a login node's limit is no request. */
static bool asked_for_cores(const json_t *summary)
{
    const json_t *environment = json_object_get(summary, "environment");
    return json_object_get(environment, "SLURM_CPUS_PER_TASK") ||
           json_object_get(json_object_get(summary, "tags"), "job");
}

static struct finding find_unused_cores(const struct facts *facts)
{
    double given = facts->allotment.requested, used = facts->metrics[METRIC_CPU] / facts->wall_s;
    double wanted = used + known_or(facts->metrics[METRIC_RUNQUEUE_WAIT], 0) / facts->wall_s;
    if (!(given >= 2 && facts->wall_s >= UNUSED_SHORTEST_S && wanted <= USED_SHARE * given) ||
        !asked_for_cores(facts->run->summary))
        return NO_FINDING;
    const json_t *busiest = json_array_get(json_object_get(facts->run->summary, "roles"), 0);
    const char *role = json_text_at(busiest, "role");
    double enough = fmax(1, ceil(wanted - 0.1));
    return (struct finding){
        .evidence = text_format("It was given %s cores, and %s%s used %.1f on average.",
                                plain_number(given).text, *role ? role : "it",
                                facts->metrics[METRIC_PROCESSES] > 1 ? " and the rest" : "", used),
        .advice = text_format("Ask for %.0f core%s, or give it more threads or workers", enough,
                              text_plural(enough)),
        .question = "capacity",
        .at_stake_s = NAN,
        .weight = 1 - wanted / given};
}

const struct rule rule_unused_cores = {
    "unused-cores", find_unused_cores,
    "It uses at most half of the cores that it asked a scheduler for",
    "gil lock serial-section imbalance throttled sleeping network-wait file-wait small-io "
    "file-metadata file-sync swapping"};
