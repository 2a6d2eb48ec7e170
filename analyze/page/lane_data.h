/* What the page draws as bars along the time axis: phases, marked sections and processes. */
#pragma once

#include "analyze/model/run.h"

/* Adds them to the page's "time", whose series have so many steps. */
MUST_CHECK struct error *lane_data_add(json_t *time, const struct run *run, size_t steps);
