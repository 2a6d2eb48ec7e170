/* The finding about GPUs that sit idle. */
#include "analyze/findings/rules.h"
#include "analyze/model/budget_words.h"
#include "proc/base/text.h"

#define IDLE_GPU_PERCENT 30

static const struct occupation {
    const char *words, *advice;
} occupations[CAUSE_COUNT] = {
    [CAUSE_COMPUTING] = {"computed on the CPU",
                         "Move that work to the GPU, or do it while the GPU works"},
    [CAUSE_POLLING] = {"polled"},
    [CAUSE_MPI] = {"waited in MPI", "Balance the ranks, or communicate while the GPU works"},
    [CAUSE_PROCESSES] = {"ran brief processes"},
    [CAUSE_FILE] = {"waited for files", "Read ahead, or write behind, while the GPU works"},
    [CAUSE_NETWORK] = {"waited for the network", "Fetch ahead while the GPU works"},
    [CAUSE_PIPE] = {"waited for a pipe"},
    [CAUSE_LOCK] = {"waited for a lock or a queue"},
    [CAUSE_SLEEP] = {"slept"},
    [CAUSE_WAITING] = {"waited"},
};

static bool has_cause(const struct budget_part *part, const void *cause)
{
    return part->cause == *(const enum cause *)cause && part->seconds > 0;
}

/* The budget of the idle time alone. Only its parts are to be freed. */
static struct budget idle_budget(const struct facts *facts, enum cause *leading)
{
    struct budget idle = facts->budget;
    memset(&idle.parts, 0, sizeof idle.parts);
    memset(idle.cause_s, 0, sizeof idle.cause_s);
    *leading = CAUSE_COMPUTING;
    for (size_t i = 0; i < facts->gpu_idle.by_part.count; i++) {
        struct budget_part *part = array_push(&idle.parts);
        *part = facts->budget.parts.items[i];
        part->seconds = facts->gpu_idle.by_part.items[i];
        idle.cause_s[part->cause] += part->seconds;
        if (idle.cause_s[part->cause] > idle.cause_s[*leading])
            *leading = part->cause;
    }
    return idle;
}

static struct finding find_idle_time(const struct facts *facts)
{
    double idle_s = facts->gpu_idle.seconds, own_s = budget_own_s(&facts->budget);
    if (!(idle_s >= FINDING_SHORTEST_S && idle_s >= IDLE_GPU_PERCENT / 100.0 * own_s))
        return NO_FINDING;
    enum cause cause;
    struct budget idle = idle_budget(facts, &cause);
    struct budget_group group = budget_group_of(&idle, has_cause, &cause);
    AUTO_FREE char *where = budget_group_where(&idle, &group);
    const struct occupation *occupation = &occupations[cause];
    const char *advice = occupation->advice
                             ? occupation->advice
                             : "Give the GPU work meanwhile, or do that part in a job without one";
    bool queued = own_s < 0.9 * facts->wall_s;
    bool several = summary_number(facts->run->summary, "gpu", "used") > 1;
    struct finding finding = {
        .evidence = text_format("Its %s idle for %s of the run%s. For %s of that the job %s%s.",
                                several ? "GPUs all sat" : "GPU sat",
                                human_share(idle_s / (queued ? own_s : facts->wall_s)).text,
                                queued ? " (waits for a core aside)" : "",
                                human_seconds(group.seconds).text, occupation->words, where),
        .advice =
            text_format("%s%s", advice, facts->has_stacks ? "" : " (--stacks names the code)"),
        .question = "gpu",
        .frame = budget_place(&idle, group.leader).frame,
        .at_stake_s = idle_s};
    array_free(&idle.parts);
    return finding;
}

static struct finding find_idle_gpu(const struct facts *facts)
{
    struct finding finding = find_idle_time(facts);
    const json_t *summary = facts->run->summary;
    double allotted = summary_number(summary, "allocation", "gpus"),
           unused = allotted - summary_number(summary, "gpu", "used");
    /* One rank cannot tell which GPUs the others used. */
    if (run_is_rank(facts->run)) {
        allotted = facts->ranks.allotted_gpus;
        unused = facts->ranks.unused_gpus;
    }
    if (!(unused > 0 && facts->wall_s >= FINDING_SHORTEST_S))
        return finding;
    struct short_text which = short_text_format("%.0f of them", unused);
    if (unused == allotted)
        which = short_text_format("%s", allotted > 1 ? "any" : "it");
    AUTO_FREE char *idle_time = finding.evidence;
    finding.evidence =
        text_format("%s%sIt was allotted %.0f GPU%s, and %s never used %s.",
                    idle_time ? idle_time : "", idle_time ? " " : "", allotted,
                    text_plural(allotted), json_text_at(summary, "name"), which.text);
    if (idle_time)
        return finding;
    finding.advice =
        unused < allotted
            ? text_format("Ask for %.0f, or spread the work over all of them", allotted - unused)
            : text_copy(
                  "Check that the program is built for CUDA and finds the GPU, or ask for none");
    finding.question = "gpu";
    finding.at_stake_s = NAN;
    finding.explains_none = true;
    finding.weight = unused / allotted;
    return finding;
}

// clang-format off
const struct rule rule_idle_gpu = {
    "idle-gpu", find_idle_gpu,
    "All of its GPUs sit idle for " TEXT_OF(IDLE_GPU_PERCENT) "% of the run or more while it does "
    "something else, or it never uses a GPU that it was allotted"};
// clang-format on
