/* Findings about time in which the whole job only waits. */
#include "analyze/findings/rules.h"
#include "analyze/model/budget_words.h"
#include "proc/base/text.h"

#define WAITING_PERCENT 25
/* With less work than this for each second asleep, a job that polls has nothing to get on with. */
#define DELAYED_WORK_SHARE 0.05

static bool is_much(const struct facts *facts, double seconds)
{
    return seconds >= FINDING_SHORTEST_S &&
           seconds >= WAITING_PERCENT / 100.0 * budget_own_s(&facts->budget);
}

static bool sleeps(const struct budget_part *part, const void *context)
{
    (void)context;
    return part->cause == CAUSE_SLEEP;
}

static bool polls_for_work(const struct facts *facts, double asleep_s)
{
    if (facts->budget.work_after_sleep_s >= DELAYED_WORK_SHARE * asleep_s)
        return false;
    struct finding polling = rule_idle_polling.find(facts);
    bool holds = polling.evidence;
    free(polling.evidence);
    free(polling.advice);
    return holds;
}

static struct finding find_sleeping(const struct facts *facts)
{
    struct budget_group asleep = budget_group_of(&facts->without_gpu_work, sleeps, NULL);
    if (!is_much(facts, asleep.seconds) || polls_for_work(facts, asleep.seconds))
        return NO_FINDING;
    /* Whoever runs nothing but `sleep` knows. */
    if (facts->metrics[METRIC_PROCESSES] == 1 && text_equal(asleep.leader->role, "sleep"))
        return NO_FINDING;
    AUTO_FREE char *where = budget_group_where(&facts->without_gpu_work, &asleep);
    return (struct finding){.evidence =
                                text_format("It does nothing but sleep for %s of the run%s.",
                                            facts_share(facts, asleep.seconds).text, where),
                            .advice = text_copy("Wait for the event itself, or shorten the sleep"),
                            .question = "hot --clock wait --by line",
                            .frame = budget_place(&facts->budget, asleep.leader).frame,
                            .at_stake_s = asleep.seconds};
}

const struct rule rule_sleeping = {
    "sleeping", find_sleeping,
    "It sleeps, with nothing else going on, for " TEXT_OF(WAITING_PERCENT) "% of the run or more"};

/* A server that waits for its clients is not held up by them. */
static bool waits_for_server(const struct budget_part *part, const void *context)
{
    (void)context;
    return part->cause == CAUSE_NETWORK && part->peer->kind != PEER_CLIENT;
}

static struct finding find_network_wait(const struct facts *facts)
{
    struct budget_group waits = budget_group_of(&facts->without_gpu_work, waits_for_server, NULL);
    if (!is_much(facts, waits.seconds))
        return NO_FINDING;
    AUTO_FREE char *peer = budget_peer_describe(waits.leader->peer);
    AUTO_FREE char *where = budget_part_where(&facts->budget, waits.leader);
    return (struct finding){
        .evidence = text_format("It only waits for the network for %s of the run: %s for %s, %s.",
                                facts_share(facts, waits.seconds).text,
                                human_seconds(waits.leader_s).text, peer, where),
        .advice = text_copy("Make fewer and larger requests, have several under way at once, or "
                            "keep a local copy"),
        .question = "hot --clock wait --by line",
        .frame = budget_place(&facts->budget, waits.leader).frame,
        .at_stake_s = waits.seconds};
}

// clang-format off
const struct rule rule_network_wait = {
    "network-wait", find_network_wait,
    "It waits for a server, with nothing else going on, for " TEXT_OF(WAITING_PERCENT)
    "% of the run or more"};
// clang-format on
