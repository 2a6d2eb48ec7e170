/* The finding about Python's start-up. */
#include "analyze/model/imports.h"
#include "analyze/findings/rules.h"
#include "analyze/model/place.h"
#include "proc/base/text.h"

#define IMPORT_PERCENT 30
#define IMPORT_RUN_PERCENT 3
#define IMPORT_SHORTEST_S 0.3
enum { NAMED_PACKAGES = 3 };

/* Wall time by stack, of computing and of waiting for files. Returns the part that is waiting. */
static double find_importing(const struct facts *facts, number_array *out)
{
    const struct weights *waiting = &facts->waiting;
    AUTO_FREE long *importing = stacks_find_frame(&facts->running.profile, frame_imports);
    array_extend(out, facts->computing.wall_s.count);
    for (size_t stack = 0; stack < out->count; stack++)
        if (importing[stack] != NO_ROW)
            out->items[stack] = facts->computing.wall_s.items[stack];
    /* Threads may wait side by side, or while others work. */
    double wall_share =
        fmin(1, known_or(facts->metrics[METRIC_IO_WAIT], 0) / waiting->activity_s[ACTIVITY_FILE]);
    double waited_s = 0;
    array_each (wait, &waiting->waits) {
        if (wait->activity != ACTIVITY_FILE || importing[wait->stack] == NO_ROW)
            continue;
        out->items[wait->stack] += wall_share * wait->seconds;
        waited_s += wall_share * wait->seconds;
    }
    return waited_s;
}

static bool is_own(const struct frame *frame)
{
    return frame->is_own;
}

/* A module of the user's may do the job's real work as it is imported. */
static bool is_work_at_import(const struct profile *profile, const number_array *seconds)
{
    AUTO_FREE long *importing = stacks_find_frame(profile, frame_imports);
    AUTO_FREE long *own = stacks_find_frame(profile, is_own);
    AUTO_NUMBERS number_array working_s = {0};
    array_extend(&working_s, seconds->count);
    for (size_t stack = 0; stack < seconds->count; stack++)
        if (own[stack] > importing[stack]) /* a stack comes after its callers */
            working_s.items[stack] = seconds->items[stack];
    return place_of_most(profile, &working_s).seconds > seconds_sum(seconds) / 3;
}

static int by_own_time(const void *left, const void *right)
{
    const struct import_cost *a = left, *b = right;
    return COMPARE(b->self_s, a->self_s);
}

static char *name_packages(const struct profile *profile, const number_array *seconds)
{
    AUTO_IMPORTS struct imports imports = imports_find(profile, seconds);
    array_sort(&imports.packages, by_own_time);
    struct buffer text = {0};
    int named = 0;
    array_each (cost, &imports.packages)
        if (cost->package && cost->self_s >= imports.seconds / 50 && named++ < NAMED_PACKAGES)
            buffer_format(&text, "%s%s (%s)", named == 1 ? ", led by " : ", ", cost->package,
                          human_seconds(cost->self_s).text);
    if (!named)
        buffer_add_text(&text, ", nearly all of it finding and loading them");
    return buffer_take(&text);
}

static struct finding find_imports(const struct facts *facts)
{
    const struct profile *profile = &facts->running.profile;
    AUTO_NUMBERS number_array seconds = {0};
    double waited_s = find_importing(facts, &seconds), import_s = seconds_sum(&seconds),
           working_s = facts->computing.busy_s + known_or(facts->metrics[METRIC_IO_WAIT], 0);
    if (!(import_s >= IMPORT_SHORTEST_S && import_s >= IMPORT_PERCENT / 100.0 * working_s &&
          import_s >= IMPORT_RUN_PERCENT / 100.0 * facts->computing.unqueued_s) ||
        is_work_at_import(profile, &seconds))
        return NO_FINDING;
    AUTO_FREE char *packages = name_packages(profile, &seconds);
    bool waits = waited_s > import_s / 2;
    return (struct finding){
        .evidence = text_format("Importing Python modules takes %s of its working time (%s)%s.%s",
                                human_share(fmin(1, import_s / working_s)).text,
                                human_seconds(import_s).text, packages,
                                waits ? " Most of that is waiting for files." : ""),
        .advice = text_copy(waits ? "Put the environment on a local disk, or in one image file"
                                  : "Import heavy packages only where they are used, start Python "
                                    "less often, and check that it can keep its .pyc files"),
        .question = waits ? "hot --by import --clock wall" : "hot --by import",
        .at_stake_s = import_s};
}

// clang-format off
const struct rule rule_imports = {
    "imports", find_imports,
    "Python's imports take " TEXT_OF(IMPORT_SHORTEST_S) " s, " TEXT_OF(IMPORT_PERCENT) "% of the "
    "time spent computing or waiting for files, and " TEXT_OF(IMPORT_RUN_PERCENT) "% of the run"};
// clang-format on
