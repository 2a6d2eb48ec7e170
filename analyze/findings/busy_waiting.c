/* The finding about CPU time that is spent waiting. */
#include "analyze/findings/rules.h"
#include "proc/base/text.h"

static struct finding find_busy_waiting(const struct facts *facts)
{
    char *evidence = facts->has_stacks ? polling_describe(&facts->waiting, &facts->polling) : NULL;
    if (!evidence)
        return NO_FINDING;
    return (struct finding){.evidence = evidence,
                            .advice = text_copy("Block until the event comes"),
                            .question = "hot --by stack",
                            .at_stake_s =
                                facts->wall_s * facts->polling.seconds / facts->waiting.cpu_s};
}

const struct rule rule_busy_waiting = {"busy-waiting", find_busy_waiting,
                                       "Much of its CPU time only asks whether something is ready"};
