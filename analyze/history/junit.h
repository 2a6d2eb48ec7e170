/* The gate's rows as JUnit XML, for CI servers. No baseline is an error there, never a pass. */
#pragma once

#include "proc/base/error.h"
#include "writer/json.h"

MUST_CHECK struct error *junit_write(const char *path, const json_t *rows);
