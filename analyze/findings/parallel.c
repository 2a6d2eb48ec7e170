/* Findings about parallel work that leaves workers with nothing to do. */
#include "analyze/findings/rules.h"
#include "analyze/model/budget_words.h"
#include "proc/base/text.h"

#define SERIAL_PERCENT 30
#define PARALLEL_PERCENT 10
#define UNEVEN_PERCENT 15
/* A team that loses this share of the others' work to locks only takes turns. */
#define TURNS_SHARE 0.3
#define RANK_ADVICE "Divide the work evenly among the ranks"

static bool is_much(const struct facts *facts, double seconds, double percent)
{
    return seconds >= FINDING_SHORTEST_S && seconds >= percent / 100 * budget_own_s(&facts->budget);
}

static bool runs_at_once(const struct budget *budget, const struct team *team)
{
    double locked_s = budget->mutex_stake_s + (team->is_processes ? 0 : budget->gil_stake_s);
    return budget->cores >= 2 && locked_s < TURNS_SHARE * (team->cpu_s - team->most_cpu_s);
}

static const char *members_of(const struct team *team)
{
    return team->is_processes ? "processes" : "threads";
}

static bool is_serial(const struct budget_part *part, const void *budget)
{
    return part->cause == CAUSE_COMPUTING && part->nature->task && !part->nature->imports &&
           part->alone_s > part->seconds / 2 &&
           !teams_find(&((const struct budget *)budget)->teams, part->nature->task);
}

static struct finding find_serial_section(const struct facts *facts)
{
    const struct budget *budget = &facts->budget;
    const struct team *largest = NULL;
    array_each (team, &budget->teams.found)
        if (runs_at_once(budget, team) && (!largest || team->cpu_s > largest->cpu_s))
            largest = team;
    if (!largest || !is_much(facts, largest->cpu_s, PARALLEL_PERCENT))
        return NO_FINDING;
    struct budget_group serial = budget_group_of(budget, is_serial, budget);
    if (!is_much(facts, serial.alone_s, SERIAL_PERCENT))
        return NO_FINDING;
    AUTO_FREE char *where = budget_group_where(budget, &serial);
    return (struct finding){
        .evidence =
            text_format("It has %zu %s for its parallel work, but one thread computes alone "
                        "for %s%s.",
                        largest->width, members_of(largest),
                        facts_computing_share(facts, serial.alone_s).text, where),
        .advice = text_copy("Share that part among the workers too, as more cores will not "
                            "shorten it"),
        .question = "hot --by line",
        .frame = budget_place(budget, serial.leader).frame,
        .at_stake_s = serial.alone_s * (1 - 1 / fmin((double)largest->width, budget->cores))};
}

// clang-format off
const struct rule rule_serial_section = {
    "serial-section", find_serial_section,
    "Several workers run the same code at once, but one thread computes alone in other code for "
    TEXT_OF(SERIAL_PERCENT) "% of the run or more",
    "imports garbage-collection exceptions page-faults small-io file-metadata "
    "repeated-reads"};
// clang-format on

static bool computes(const struct budget_part *part, const void *context)
{
    (void)context;
    return part->cause == CAUSE_COMPUTING && !part->nature->imports;
}

static struct finding find_uneven_ranks(const struct facts *facts)
{
    const struct rank_balance *ranks = &facts->ranks;
    double uneven_s = ranks->most_work_s - ranks->mean_work_s;
    struct budget_group work = budget_group_of(&facts->budget, computes, NULL);
    if (!facts->has_stacks || !work.leader || !is_much(facts, uneven_s, UNEVEN_PERCENT))
        return NO_FINDING;
    AUTO_FREE char *where = budget_part_where(&facts->budget, work.leader);
    return (struct finding){
        .evidence = text_format(
            "The ranks' work is uneven: rank %s has %s against a mean of %s, and computes most %s. "
            "The others wait %s in MPI on average.",
            plain_number(ranks->slowest).text, human_seconds(ranks->most_work_s).text,
            human_seconds(ranks->mean_work_s).text, where, human_seconds(ranks->mean_wait_s).text),
        .advice = text_copy(RANK_ADVICE),
        .question = "hot --by line",
        .frame = budget_place(&facts->budget, work.leader).frame,
        .at_stake_s = uneven_s};
}

static bool is_of_team(const struct budget_part *part, const void *team)
{
    return computes(part, NULL) && part->nature->task &&
           frame_key(part->nature->task, RANK_FUNCTION) == ((const struct team *)team)->task;
}

static struct finding find_imbalance(const struct facts *facts)
{
    struct finding of_ranks = find_uneven_ranks(facts);
    if (of_ranks.evidence)
        return of_ranks;
    const struct budget *budget = &facts->budget;
    const struct team *worst = NULL;
    array_each (team, &budget->teams.found)
        if (runs_at_once(budget, team) && (!worst || team->uneven_s > worst->uneven_s))
            worst = team;
    if (!worst || !is_much(facts, worst->uneven_s, UNEVEN_PERCENT))
        return NO_FINDING;
    struct budget_group work = budget_group_of(budget, is_of_team, worst);
    if (!work.leader)
        return NO_FINDING;
    AUTO_FREE char *where = budget_part_where(budget, work.leader);
    bool are_ranks = worst->is_processes && budget->uses_mpi;
    return (struct finding){
        .evidence =
            text_format("The work of its %zu %s is uneven: the busiest computes for %s "
                        "against a mean of %s, most of all %s.",
                        worst->width, members_of(worst), human_seconds(worst->most_cpu_s).text,
                        human_seconds(worst->mean_cpu_s).text, where),
        .advice =
            text_copy(are_ranks ? RANK_ADVICE
                                : "Hand the work out in smaller pieces, the largest first, as with "
                                  "chunksize=1 or schedule(dynamic)"),
        .question = worst->is_processes ? "procs" : "procs --by thread",
        .frame = budget_place(budget, work.leader).frame,
        .at_stake_s = worst->uneven_s};
}

// clang-format off
const struct rule rule_imbalance = {
    "imbalance", find_imbalance,
    "Threads, processes or (in why job=N) ranks run the same code, and equal shares would save "
    TEXT_OF(UNEVEN_PERCENT) "% of the run or more"};
// clang-format on
