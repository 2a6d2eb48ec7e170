/* Warnings about a run's circumstances, which its figures alone would not show. */
#pragma once

#include "writer/recorder.h"

/* For a command such as srun or ssh, which has the work done by processes that are not its own. */
void warn_if_launcher(struct recorder *recorder, const text_array *command);
