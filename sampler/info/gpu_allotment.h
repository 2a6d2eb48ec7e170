/* The GPUs that the run was allotted, by the variables of CUDA and Slurm. */
#pragma once

#include "proc/base/array.h"
#include "writer/json.h"

/* Appends the ids in a list such as "0,1" or "GPU-3a1f". As in CUDA, the first that is not an id
 * ends it, so "", "-1" and "NoDevFiles" have none. */
void gpu_ids_parse(const char *list, text_array *out);
/* Sets the members of `allocation`. Our variables say nothing of a process that we attach to. */
void gpu_allotment_describe(json_t *summary, bool is_attached);
