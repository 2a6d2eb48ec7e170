/* jit-PID.dump, in the format of Linux's tools/perf/Documentation/jitdump-specification.txt. A
 * process shows where its dump lies by mapping it. It is read as it grows. */
#pragma once

#include "unwind/generated/code_table.h"

extern const struct code_reader jitdump_reader;
