/* Findings about too few cores, or too many. */
#include "analyze/findings/rules.h"
#include "proc/base/text.h"

#define QUEUE_SHARE 0.3

static struct finding find_contention(const struct facts *facts)
{
    double cpu_s = facts->metrics[METRIC_CPU], queued_s = facts->metrics[METRIC_RUNQUEUE_WAIT];
    if (!(queued_s >= FINDING_SHORTEST_S && queued_s > QUEUE_SHARE * cpu_s &&
          queued_s > 0.1 * facts->wall_s))
        return NO_FINDING;
    bool filled_its_cores = cpu_s / facts->wall_s > 0.8 * facts->usable_cores;
    bool others_were_busy = facts->machine_cpu_s - cpu_s > 0.25 * cpu_s;
    const char *cause = "at times it had more busy threads than cores";
    if (others_were_busy && !filled_its_cores)
        cause = "the machine was contended, so the wall time is not the job's own";
    return (struct finding){
        .evidence = text_format("Its threads waited %s for a core, against %s of running: %s.",
                                human_seconds(queued_s).text, human_seconds(cpu_s).text, cause),
        .advice = text_copy("Give each busy thread a core of its own"),
        .question = "procs --by thread",
        .at_stake_s = facts->wall_s * queued_s / (queued_s + cpu_s)};
}

const struct rule rule_contended = {
    "contended", find_contention,
    "Threads wait for a core for over " TEXT_OF(QUEUE_SHARE) " of their CPU time"};

static struct finding find_unused_cores(const struct facts *facts)
{
    double given = facts->allotment.requested, used = facts->metrics[METRIC_CPU] / facts->wall_s;
    if (!(given >= 2 && facts->wall_s >= 4 * FINDING_SHORTEST_S && used <= 0.52 * given))
        return NO_FINDING;
    return (struct finding){.evidence =
                                text_format("It was given %s cores and used %s on average.",
                                            plain_number(given).text, human_number(used).text),
                            .advice = text_copy("Ask for fewer cores, or use more workers"),
                            .question = "capacity",
                            .at_stake_s = NAN,
                            .weight = 1 - used / given};
}

const struct rule rule_unused_cores = {"unused-cores", find_unused_cores,
                                       "It uses at most half of the cores that it asked for",
                                       "contended"};
