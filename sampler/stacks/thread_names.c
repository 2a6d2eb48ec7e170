#include "sampler/stacks/thread_names.h"

#include <math.h>

#include "proc/base/text.h"
#include "sampler/stacks/coverage.h"
#include "sampler/stacks/thread_waits.h"

#define SHORTEST_PERIOD_S 0.02
#define LONGEST_PERIOD_S 0.5
/* Only another thread can rename one that has not run. */
#define LONGEST_STILL_PERIOD_S 10.0

static bool is_due(const struct thread *thread, double now_s)
{
    const struct thread_waits *waits = thread->waits;
    if (!waits->named_s)
        return true;
    bool has_run = waits->moved_s > waits->named_s;
    if (!has_run && !thread->python_name)
        return false;
    double period_s = fmin(fmax(SHORTEST_PERIOD_S, waits->named_s - thread->first_seen_s),
                           has_run ? LONGEST_PERIOD_S : LONGEST_STILL_PERIOD_S);
    return now_s - waits->named_s >= period_s;
}

void thread_names_refresh(struct stacks *stacks, struct process *process, struct thread *thread,
                          double now_s)
{
    struct watched *watched = coverage_of(process)->watched;
    if (thread->tid == process->pid || !watched || !is_due(thread, now_s))
        return;
    thread->waits->named_s = now_s;
    const char *name =
        stacks->interface->name_thread(stacks->unwinder, watched, &thread->waits->watched);
    if (!name)
        return;
    AUTO_FREE char *safe = redact_text(stacks->tree->secrets, name);
    if (thread->python_name && text_equal(safe, thread->python_name))
        return;
    text_replace(&thread->python_name, safe);
    thread->is_renamed = true;
}
