/* The cores that a run was allotted, as its description holds them. */
#pragma once

#include "writer/json.h"

struct allotment {
    double
        requested; /* what someone asked for; unknown if the job merely has a machine to itself */
    double share;  /* what it adds to the cores of its node, as one rank of a job */
    double node_limit; /* ranks may share cores, so their sum stops here; unknown if they cannot */
};

/* From the description's "allocation", and from what a scheduler gave to each task and to the job
 * on this node, either of which may be unknown. */
struct allotment allotment_from(const json_t *summary, double task_cores, double node_cores);
void allotment_store(json_t *summary, struct allotment allotment);
/* Format 1 stored none, so there it follows from the variables that were recorded. */
struct allotment allotment_read(const json_t *summary);
