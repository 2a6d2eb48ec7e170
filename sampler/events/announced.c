#include "sampler/events/announced.h"

#include "sampler/processes/program.h"

/* How far the agent's idea of where the stack starts may be from the kernel's. */
enum { SLACK_BYTES = 128 };

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

/* Whether the process has gone on to another program since the ring was read. */
static bool runs_another(const struct process *process, const struct announcement *announcement)
{
    uint64_t shown = process->stat.stack_start;
    return shown && distance(shown, announcement->stack_start) > SLACK_BYTES;
}

long announced_row(struct tree *tree, const struct announcement *announcement,
                   struct process **live)
{
    struct process *process = NULL;
    if (!announcement->superseded)
        process =
            tree_notice(tree, announcement->pid, announcement->parent_pid, announcement->words);
    bool replaced = announcement->superseded || (process && runs_another(process, announcement));
    *live = replaced ? NULL : process;
    if (*live)
        return process->program.row;
    /* It ended or called exec before we read it. Charge a plain fork's samples to its parent; give
     * a new program its own row. */
    if (announcement->forked)
        return announcement->parent ? announcement->parent->row : NO_ROW;
    const struct process *parent = tree_find(tree, announcement->parent_pid);
    struct identity identity = {announcement->pid,
                                parent ? parent->program.row : NO_ROW,
                                NO_ROW,
                                fmax(0, announcement->time_s - tree->launch_s),
                                false,
                                "unknown"};
    return program_write_passer_by(tree, &identity, announcement->words, replaced);
}
