/* Findings about what a language's runtime does for the program. */
#include <fnmatch.h>

#include "analyze/findings/rules.h"
#include "analyze/model/place.h"
#include "proc/base/text.h"

#define GARBAGE_PERCENT 20
#define EXCEPTION_PERCENT 15

static struct finding find_garbage_collection(const struct facts *facts)
{
    const number_array *seconds = &facts->computing.collecting_s;
    double collecting_s = seconds_sum(seconds);
    if (!facts_is_notable(facts, collecting_s, GARBAGE_PERCENT))
        return NO_FINDING;
    struct place place = place_of_most(&facts->running.profile, seconds);
    AUTO_FREE char *line = place_describe(&place);
    return (struct finding){
        .evidence = text_format("Python's garbage collector takes %s, set off most often from %s.",
                                facts_computing_share(facts, collecting_s).text, line),
        .advice = text_copy("Collect less often: call gc.disable() while building many objects, or "
                            "gc.freeze() after, and take any gc.collect() out of loops"),
        .question = "hot --by line",
        .frame = place.frame,
        .at_stake_s = collecting_s};
}

const struct rule rule_garbage_collection = {
    "garbage-collection", find_garbage_collection,
    "Python's collector of cycles runs for " TEXT_OF(GARBAGE_PERCENT) "% of the run or more"};

/* Stripped libraries and interpreters keep these names too, as they are exported. */
static const char *const throwers[] = {"__cxa_throw",
                                       "__cxa_rethrow",
                                       "__cxa_allocate_exception",
                                       "__cxa_begin_catch",
                                       "__cxa_end_catch",
                                       "_Unwind_RaiseException",
                                       "_Unwind_Resume*",
                                       "__gxx_personality_v0",
                                       "std::__throw_*",
                                       "PyTraceBack_Here",
                                       "_PyTraceBack_FromFrame",
                                       "*PyErr_Format*",
                                       "*PyErr_SetObject*",
                                       "*PyErr_SetString",
                                       "_PyErr_SetKeyError",
                                       "PyErr_SetFromErrno*",
                                       "*PyErr_NormalizeException"};

static bool throws(const struct frame *frame)
{
    for (size_t i = 0; !frame_is_interpreted(frame) && i < COUNT_OF(throwers); i++)
        if (fnmatch(throwers[i], frame->function, 0) == 0)
            return true;
    return false;
}

static struct finding find_exceptions(const struct facts *facts)
{
    const struct profile *profile = &facts->running.profile;
    AUTO_FREE long *throwing = stacks_find_frame(profile, throws);
    AUTO_NUMBERS number_array seconds = {0};
    array_extend(&seconds, facts->computing.wall_s.count);
    for (size_t stack = 0; stack < seconds.count; stack++)
        if (throwing[stack] != NO_ROW)
            seconds.items[stack] = facts->computing.wall_s.items[stack];
    double throwing_s = seconds_sum(&seconds);
    if (!facts_is_notable(facts, throwing_s, EXCEPTION_PERCENT))
        return NO_FINDING;
    struct place place = place_of_most(profile, &seconds);
    AUTO_FREE char *line = place_describe(&place);
    return (struct finding){
        .evidence = text_format("Throwing and catching exceptions takes %s, the most from %s.",
                                facts_computing_share(facts, throwing_s).text, line),
        .advice = text_copy("Test for the common case first, or return a value that says it "
                            "failed, and keep exceptions for what is rare"),
        .question = "hot --by stack",
        .frame = place.frame,
        .at_stake_s = throwing_s};
}

const struct rule rule_exceptions = {
    "exceptions", find_exceptions,
    "Raising and unwinding C++ or Python exceptions takes " TEXT_OF(
        EXCEPTION_PERCENT) "% of the run or more"};
