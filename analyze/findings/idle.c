/* The finding about what a job costs while it has no work. */
#include "analyze/findings/rules.h"
#include "proc/base/text.h"

#define POLLING_WAKEUPS_PER_S 40
#define POLLING_CPU_PERCENT 1
#define COSTLY_WAKEUPS_PER_S 5
#define SLEEPS_PER_S 4

static struct finding find_idle_polling(const struct facts *facts)
{
    double wakeups = facts->metrics[METRIC_IDLE_WAKEUPS], percent = facts->metrics[METRIC_IDLE_CPU];
    const struct sleepers *sleepers = &facts->idle_sleepers;
    const struct sleeper *leader = sleepers_leader(sleepers);
    bool sleeps_in_a_loop = leader && leader->activity == ACTIVITY_SLEEP &&
                            leader->wakeups / sleepers->length_s >= SLEEPS_PER_S;
    bool polls = sleeps_in_a_loop || wakeups >= POLLING_WAKEUPS_PER_S ||
                 (percent >= POLLING_CPU_PERCENT && wakeups >= COSTLY_WAKEUPS_PER_S);
    bool awaits_gpu = leader && leader->activity == ACTIVITY_GPU;
    if (!polls || awaits_gpu || !(facts->metrics[METRIC_IDLE_SHARE] > IDLE_PERCENT / 100.0))
        return NO_FINDING;
    struct buffer text = {0};
    buffer_format(&text,
                  "It polls while idle: %s wakeups a second and %s of a core, which is %s of CPU "
                  "time a day.",
                  human_number(wakeups).text, human(UNIT_PERCENT, percent).text,
                  human_seconds(percent / 100 * DAY_S).text);
    if (leader) {
        AUTO_FREE char *who = sleeper_describe(sleepers, leader);
        buffer_format(&text, " Of those wakeups, %s.", who);
    }
    return (struct finding){
        .evidence = buffer_take(&text),
        .advice = text_copy("Block on the queue, socket or event itself, or look less often"),
        .question = facts->has_stacks ? "hot --clock wakeups --phase idle"
                                      : "procs --by thread --phase idle",
        .at_stake_s = NAN,
        .weight = facts->metrics[METRIC_IDLE_SHARE]};
}

// clang-format off
const struct rule rule_idle_polling = {
    "idle-polling", find_idle_polling,
    "It is idle for over " TEXT_OF(IDLE_PERCENT) "% of the run. Meanwhile one line sleeps "
    TEXT_OF(SLEEPS_PER_S) " times a second, or it wakes " TEXT_OF(POLLING_WAKEUPS_PER_S)
    " times a second, or " TEXT_OF(COSTLY_WAKEUPS_PER_S) " times at a cost of "
    TEXT_OF(POLLING_CPU_PERCENT) "% of a core",
    "sleeping lock network-wait file-wait small-io file-metadata file-sync"};
// clang-format on
