#include "sampler/info/cores.h"

#include <math.h>
#include <stdlib.h>

#include "proc/base/units.h"
#include "writer/summary/allotment.h"

static double variable(const char *name)
{
    const char *text = getenv(name);
    double value;
    return text && parse_number(text, &value) ? value : NAN;
}

void cores_describe(json_t *summary, bool attached)
{
    double task_cores = attached ? NAN : variable("SLURM_CPUS_PER_TASK");
    double node_cores = attached ? NAN : variable("SLURM_CPUS_ON_NODE");
    allotment_store(summary, allotment_from(summary, task_cores, node_cores));
}
