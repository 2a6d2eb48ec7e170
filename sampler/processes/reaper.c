#include "sampler/processes/reaper.h"

/* `stat` rounds user and system time down, each to a tick. */
#define ROUNDING_S 0.02

struct account {
    double cpu_s, faults;
};

static void add_totals(struct account *account, const struct process *process)
{
    account->cpu_s += known_or(process->totals.total[METRIC_CPU], 0);
    account->faults += known_or(process->totals.total[METRIC_MINOR_FAULTS], 0);
}

enum room { ROOM_UNKNOWN, ROOM_LACKING, ROOM_ENOUGH };

/* Whether the kernel's account of what it has reaped holds that much more than ours does. */
static enum room room_for(struct tree *tree, const struct process *reaper, struct account needed)
{
    /* A zombie's figures are final, and it may have been reaped itself since they were read. */
    struct process_stat stat = reaper->stat;
    if (!process_is_zombie(reaper) &&
        (read_stat(tree->fs, whole_process(reaper->pid), NULL, &stat) ||
         stat.start_ticks != reaper->stat.start_ticks))
        return ROOM_UNKNOWN;
    add_totals(&needed, reaper);
    const double *own = reaper->totals.own;
    bool fits = needed.faults <= own[METRIC_MINOR_FAULTS] + stat.children_minor_faults &&
                needed.cpu_s <=
                    own[METRIC_CPU] + stat.children_user_s + stat.children_system_s + ROUNDING_S;
    return fits ? ROOM_ENOUGH : ROOM_LACKING;
}

struct process *reaper_of(struct tree *tree, const struct process *process)
{
    if (!process->parent || process_is_living(process->parent))
        return process->parent;
    struct account alone = {0};
    add_totals(&alone, process);
    /* If each was reaped by its parent, all of them are with the nearest ancestor that is left. */
    struct account together = alone;
    struct process *nearest = process->parent;
    for (; nearest && nearest->gone; nearest = nearest->parent)
        add_totals(&together, nearest);
    if (!nearest || !nearest->parent || room_for(tree, nearest, together) != ROOM_LACKING)
        return process->parent;
    for (struct process *above = nearest->parent; above; above = above->parent)
        if (!above->gone && room_for(tree, above, alone) == ROOM_ENOUGH)
            return above;
    return process->parent;
}
