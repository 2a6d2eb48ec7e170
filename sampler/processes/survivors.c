#include "sampler/processes/survivors.h"

#include <unistd.h>

#include "proc/base/clock.h"
#include "proc/base/text.h"
#include "writer/parse/role.h"

#define LONGEST_WAIT_S 0.25
/* One may wake another between our reads of the two, so a single still look proves nothing. */
enum { STILL_LOOKS = 2, LOOK_PERIOD_US = 3000, NAMED_SURVIVORS = 3 };

static bool survives(const struct process *process)
{
    const char *role = process->program.role;
    return process_is_living(process) && !process->leaving && !(role && role_ends_with_job(role));
}

/* Returns whether any is left, and sets `at_work` if one runs or has just ended. */
static bool look(struct tree *tree, bool *at_work)
{
    bool any = false;
    array_each (item, &tree->processes) {
        struct process *process = *item;
        if (!survives(process) || process->hidden)
            continue;
        struct process_stat stat;
        process->leaving = read_stat(tree->fs, whole_process(process->pid), NULL, &stat) != 0 ||
                           (stat.exiting && stat.threads <= 1);
        *at_work |= process->leaving || stat.state == 'R' || stat.state == 'D' || stat.state == 'I';
        any |= !process->leaving;
    }
    return any;
}

void survivors_await(struct tree *tree)
{
    double deadline_s = clock_now() + LONGEST_WAIT_S;
    for (int still = 0;;) {
        bool at_work = false, any = look(tree, &at_work);
        still = at_work ? 0 : still + 1;
        if (!any || still == STILL_LOOKS || clock_now() > deadline_s)
            return;
        usleep(LOOK_PERIOD_US);
    }
}

void survivors_warn(const struct tree *tree)
{
    size_t count = 0;
    AUTO_BUFFER struct buffer names = {0};
    array_each (item, &tree->processes) {
        const struct process *process = *item;
        if (survives(process) && count++ < NAMED_SURVIVORS)
            buffer_format(&names, "%s%s (pid %d)", names.length ? ", " : "",
                          process->program.role ? process->program.role : process->stat.name,
                          process->pid);
    }
    if (count)
        recorder_warn(tree->recorder, "survivors",
                      "%zu process%s still running, and no longer measured: %s%s. Use --follow to "
                      "wait for %s",
                      count, count == 1 ? " is" : "es are", names.data,
                      count > NAMED_SURVIVORS ? ", ..." : "", count == 1 ? "it" : "them");
}
