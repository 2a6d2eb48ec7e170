/* What a batch scheduler's variables say of the job that we are in: Slurm, PBS, LSF or Flux. */
#pragma once

#include <stddef.h>

/* Allocated, or NULL outside a job. Each element of a job array has its own. */
char *scheduler_job(void);
/* For an element of a job array, the array's id and the element's index. Otherwise both are NULL.
 */
void scheduler_array(const char **id, const char **index);
/* How many nodes the job was given; 0 if unknown. */
size_t scheduler_nodes(void);
