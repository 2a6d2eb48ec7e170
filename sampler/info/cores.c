#include "sampler/info/cores.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>

#include "proc/base/units.h"
#include "writer/summary/allotment.h"

static double variable(const char *name)
{
    const char *text = getenv(name);
    double value;
    return text && parse_number(text, &value) ? value : NAN;
}

/* Ranks may be pinned to a core each or share them all; the daemon that started them has them all.
 */
static double cores_of_daemon(pid_t daemon)
{
    cpu_set_t allowed[8];
    if (!daemon || sched_getaffinity(daemon, sizeof allowed, allowed) != 0)
        return NAN;
    return CPU_COUNT_S(sizeof allowed, allowed);
}

/* mpirun starts as many ranks as it likes, whatever the scheduler calls a task. */
static void share_among_ranks(struct allotment *allotment, const json_t *summary, struct procfs *fs,
                              const struct rank_info *rank_info)
{
    double own_cores = json_number_at(json_object_get(summary, "allocation"), "cores");
    double daemon_cores = cores_of_daemon(launcher_daemon(rank_info->launcher, fs));
    if (daemon_cores >= own_cores)
        allotment->node_limit = fmin(allotment->node_limit, daemon_cores);
    if (!rank_info->ranks_on_node)
        return;
    double even_share = allotment->node_limit / (double)rank_info->ranks_on_node;
    if (even_share < allotment->requested)
        allotment->requested = even_share;
}

void cores_describe(json_t *summary, struct procfs *fs, const struct rank_info *rank_info)
{
    double task_cores = rank_info ? variable("SLURM_CPUS_PER_TASK") : NAN;
    double node_cores = rank_info ? variable("SLURM_CPUS_ON_NODE") : NAN;
    struct allotment allotment = allotment_from(summary, task_cores, node_cores);
    if (rank_info && rank_info->launcher && !rank_info->launcher->is_srun)
        share_among_ranks(&allotment, summary, fs, rank_info);
    allotment_store(summary, allotment);
}
