/* What was run, and where: the command, the versions, the machine and its file systems. */
#pragma once

#include "analyze/model/run.h"

/* Adds fields, of which the first is "Command". What a maintainer would ask for and the recording
 * lacks is given as unknown. */
MUST_CHECK struct error *origin_add(const struct run *run, struct answer *answer);
