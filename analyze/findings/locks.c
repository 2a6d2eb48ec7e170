/* Findings about threads that take turns. */
#include "analyze/findings/rules.h"
#include "analyze/model/budget_words.h"
#include "proc/base/text.h"

#define LOCK_PERCENT 15

static bool is_much(const struct facts *facts, double seconds)
{
    return seconds >= FINDING_SHORTEST_S &&
           seconds >= LOCK_PERCENT / 100.0 * budget_own_s(&facts->budget);
}

/* The line at which threads waited most for that kind of lock, with their waiting at all lines. */
static struct place place_of_waits(const struct budget *budget, enum lock_kind kind)
{
    AUTO_NUMBERS number_array seconds = {0};
    array_extend(&seconds, budget->locked_by_stack.count);
    double total_s = 0;
    for (size_t stack = 0; stack < seconds.count; stack++) {
        double locked_s = budget->locked_by_stack.items[stack];
        if (locked_s > 0 && budget->natures.by_stack.items[stack].lock == kind) {
            seconds.items[stack] = locked_s;
            total_s += locked_s;
        }
    }
    struct place place = place_of_most(budget->profile, &seconds);
    place.seconds = total_s;
    place.call = NULL;
    return place;
}

static struct finding find_gil(const struct facts *facts)
{
    const struct budget *budget = &facts->budget;
    if (!is_much(facts, budget->gil_stake_s))
        return NO_FINDING;
    struct place place = place_of_waits(budget, LOCK_GIL);
    AUTO_FREE char *where = place_describe(&place);
    return (struct finding){
        .evidence = text_format("Its Python threads take turns, because only one can hold the GIL. "
                                "They waited %s for it, most of all in %s.",
                                human_seconds(place.seconds).text, where),
        .advice = text_copy("Use processes in place of threads, or move the work into code that "
                            "releases the GIL, such as NumPy"),
        .question = "hot --clock wait --by line",
        .frame = place.frame,
        .at_stake_s = budget->gil_stake_s};
}

// clang-format off
const struct rule rule_gil = {
    "gil", find_gil,
    "Python threads wait for the GIL, and on the cores that it has would save "
    TEXT_OF(LOCK_PERCENT) "% of the run or more without it"};
// clang-format on

static bool waits_for_outsider(const struct budget_part *part, const void *context)
{
    (void)context;
    return part->cause == CAUSE_LOCK && part->nature->lock == LOCK_MUTEX;
}

static struct finding blame_outsider(const struct facts *facts, const struct budget_group *held)
{
    AUTO_FREE char *where = budget_group_where(&facts->budget, held);
    return (struct finding){
        .evidence = text_format("It does nothing but wait for a lock for %s of the run%s.",
                                facts_share(facts, held->seconds).text, where),
        .advice = text_copy("Find who holds it, perhaps another job, and give each its own"),
        .question = "hot --clock wait --by line",
        .frame = budget_place(&facts->budget, held->leader).frame,
        .at_stake_s = held->seconds};
}

static struct finding find_lock(const struct facts *facts)
{
    const struct budget *budget = &facts->budget;
    struct budget_group held = budget_group_of(budget, waits_for_outsider, NULL);
    if (held.seconds > budget->mutex_stake_s)
        return is_much(facts, held.seconds) ? blame_outsider(facts, &held) : NO_FINDING;
    if (!is_much(facts, budget->mutex_stake_s))
        return NO_FINDING;
    struct place place = place_of_waits(budget, LOCK_MUTEX);
    AUTO_FREE char *where = place_describe(&place);
    return (struct finding){
        .evidence = text_format("Its workers take turns at a lock. They waited %s for it, most of "
                                "all in %s.",
                                human_seconds(place.seconds).text, where),
        .advice = text_copy("Do less while the lock is held, or give each worker its own data and "
                            "merge at the end"),
        .question = "hot --clock wait --by line",
        .frame = place.frame,
        .at_stake_s = budget->mutex_stake_s};
}

// clang-format off
const struct rule rule_lock = {
    "lock", find_lock,
    "Waiting for a mutex, a critical section or a file lock costs " TEXT_OF(LOCK_PERCENT)
    "% of the run or more"};
// clang-format on
