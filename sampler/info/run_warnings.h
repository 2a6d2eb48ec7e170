/* Warnings about a run's circumstances, which its figures alone would not show. */
#pragma once

#include "writer/recorder.h"

/* For a command such as srun or ssh, which has the work done by processes that are not its own. */
void warn_if_launcher(struct recorder *recorder, const text_array *command);
/* The same for any program of the tree, but only if it starts the ranks of a parallel job. */
void warn_if_ranks_are_elsewhere(struct recorder *recorder, const text_array *command);
