/* A process's role: what it is, such as `cylc message` or `python -m pytest`, rather than the name
 * of its interpreter. */
#pragma once

#include "proc/base/array.h"

/* Allocated. `fallback` serves when there are no words, as for a zombie. */
NEVER_NULL char *role_of(const text_array *words, const char *fallback);
/* The same, for what a wrapper such as env, nice or timeout runs: a run's usual name. */
NEVER_NULL char *role_of_command(const text_array *words, const char *fallback);
