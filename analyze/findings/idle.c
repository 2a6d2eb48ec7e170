/* The finding about what a job costs while it has no work. */
#include "analyze/findings/rules.h"
#include "proc/base/text.h"

#define POLLING_WAKEUPS_PER_S 40.0
#define POLLING_CPU_PERCENT 1.0

static struct finding find_idle_polling(const struct facts *facts)
{
    double wakeups = facts->metrics[METRIC_IDLE_WAKEUPS], percent = facts->metrics[METRIC_IDLE_CPU];
    bool polls =
        wakeups >= POLLING_WAKEUPS_PER_S || (percent >= POLLING_CPU_PERCENT && wakeups >= 5);
    if (!polls || !(facts->metrics[METRIC_IDLE_SHARE] > 0.3))
        return NO_FINDING;
    return (struct finding){
        .at_stake_s = NAN,
        .weight = 0.3,
        .question = facts->has_stacks ? "hot --phase idle" : "procs --by thread --phase idle",
        .advice = text_copy("Wait for the event itself, or look less often"),
        .evidence = text_format(
            "It polls while idle: %s wakeups a second and %s of a core, which is %s of CPU "
            "time a day.",
            human_number(wakeups).text, human(UNIT_PERCENT, percent).text,
            human_seconds(percent / 100 * DAY_S).text)};
}

const struct rule rule_idle_polling = {
    "idle-polling", find_idle_polling,
    "While idle, it wakes " TEXT_OF(POLLING_WAKEUPS_PER_S) " times a second or more"};
