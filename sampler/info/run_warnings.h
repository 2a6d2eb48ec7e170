/* Warnings about a run's circumstances, which its figures alone would not show. */
#pragma once

#include "proc/allocation.h"
#include "writer/recorder.h"

/* For a command such as srun or ssh, which has the work done by processes that are not its own. */
void warn_if_launcher(struct recorder *recorder, const text_array *command);
/* Call it once the summary is complete, with the cgroup's count of kills from before the launch. */
void warn_if_out_of_memory(struct recorder *recorder, const struct allocation *allocation,
                           double kills_before);
