/* The finding about CPU time that is spent waiting. */
#include "analyze/findings/rules.h"
#include "analyze/model/place.h"
#include "proc/base/text.h"

#define SPIN_CPU_PERCENT 15
#define SPIN_CORE_PERCENT 10

static const char *advice_for(const struct profile *profile, const struct polling *polling)
{
    if (polling->mpi_s > polling->seconds / 2)
        return "MPI spins while it waits for other ranks: balance their work, or send fewer and "
               "larger messages";
    for (long stack = polling->stack; stack != NO_ROW;
         stack = profile->stacks.items[stack].parent) {
        const struct frame *frame = profile_frame(profile, stack);
        if (frame && strstr(frame->module, "openblas"))
            return "Idle BLAS threads spin: use fewer, with OPENBLAS_NUM_THREADS";
        if (frame && (text_after(frame->module, "libgomp") || text_after(frame->module, "libomp") ||
                      text_after(frame->module, "libiomp")))
            return "Idle OpenMP threads spin: use fewer, or set OMP_WAIT_POLICY=passive";
    }
    return "Block until the event comes, as join(), wait() and a mutex do, or sleep between looks";
}

static struct finding find_busy_waiting(const struct facts *facts)
{
    const struct polling *polling = &facts->polling;
    double cpu_s = facts->metrics[METRIC_CPU], share = fmin(1, polling->seconds / cpu_s);
    if (!(share >= SPIN_CPU_PERCENT / 100.0) ||
        !facts_is_notable(facts, polling->seconds, SPIN_CORE_PERCENT))
        return NO_FINDING;
    /* On a core that nothing else wants, spinning costs CPU time but no wall time. */
    double ready_threads = (cpu_s + facts->metrics[METRIC_RUNQUEUE_WAIT]) / facts->wall_s,
           wall_s = share * facts->computing.busy_s;
    bool takes_needed_core = ready_threads > 1.1 * facts->usable_cores;
    struct place place = place_of_stack(&facts->waiting.profile, polling->stack);
    AUTO_FREE char *line = place_describe(&place);
    return (struct finding){
        .evidence = text_format(
            "%s of its CPU time (%s) goes to asking again and again whether something is ready%s. "
            "The loop that spins most is in %s.",
            human_share(share).text, human_seconds(polling->seconds).text,
            takes_needed_core ? ", on cores that the real work needs" : "", line),
        .advice = text_copy(advice_for(&facts->waiting.profile, polling)),
        .question = "hot --by stack",
        .frame = place.frame,
        .at_stake_s = takes_needed_core ? wall_s : NAN,
        .weight = wall_s / facts->wall_s};
}

// clang-format off
const struct rule rule_busy_waiting = {
    "busy-waiting", find_busy_waiting,
    "Spin locks, MPI's progress loops and calls that only ask whether something is ready take "
    TEXT_OF(SPIN_CPU_PERCENT) "% of the CPU time and " TEXT_OF(SPIN_CORE_PERCENT) "% of a core",
    "lock imbalance serial-section short-processes"};
// clang-format on
