#include "writer/summary/allotment.h"

#include "proc/base/text.h"
#include "writer/summary/summary.h"

struct allotment allotment_from(const json_t *summary, double task_cores, double node_cores)
{
    if (!isnan(task_cores))
        return (struct allotment){task_cores, task_cores, node_cores};
    const json_t *allocation = json_object_get(summary, "allocation");
    const char *source = json_text_at(allocation, "cores_source");
    double cores = json_number_at(allocation, "cores");
    struct allotment allotment = {text_equal(source, "machine") ? NAN : cores, cores, cores};
    if (!isnan(node_cores)) {
        allotment.share = node_cores;
        allotment.node_limit = node_cores;
    } else if (text_equal(source, "affinity")) {
        allotment.node_limit = json_number_at(allocation, "machine_cores");
    }
    return allotment;
}

void allotment_store(json_t *summary, struct allotment allotment)
{
    json_t *allocation = json_section(summary, "allocation");
    json_set_number(allocation, "requested_cores", allotment.requested);
    json_set_number(allocation, "rank_cores", allotment.share);
    json_set_number(allocation, "node_cores", allotment.node_limit);
}

static double recorded_variable(const json_t *summary, const char *name)
{
    double value;
    return parse_number(json_text_at(json_object_get(summary, "environment"), name), &value) ? value
                                                                                             : NAN;
}

struct allotment allotment_read(const json_t *summary)
{
    const json_t *allocation = json_object_get(summary, "allocation");
    if (!json_object_get(allocation, "rank_cores"))
        return allotment_from(summary, recorded_variable(summary, "SLURM_CPUS_PER_TASK"),
                              recorded_variable(summary, "SLURM_CPUS_ON_NODE"));
    return (struct allotment){json_number_at(allocation, "requested_cores"),
                              json_number_at(allocation, "rank_cores"),
                              json_number_at(allocation, "node_cores")};
}
