/* /tmp/perf-PID.map, in which each line is START SIZE NAME. It is read as it grows. */
#pragma once

#include "unwind/generated/code_table.h"

extern const struct code_reader perf_map_reader;

/* Reads all that the map now has, also after the process has gone. */
void perf_map_read_all(void *table);
