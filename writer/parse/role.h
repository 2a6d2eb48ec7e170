/* A process's role: what it is, such as `cylc message` or `python -m pytest`, rather than the name
 * of its interpreter. */
#pragma once

#include "proc/base/array.h"

/* Allocated. `fallback` serves when there are no words, as for a zombie. */
NEVER_NULL char *role_of(const text_array *words, const char *fallback);
/* The same, for what a wrapper such as env, nice or timeout runs: a run's usual name. */
NEVER_NULL char *role_of_command(const text_array *words, const char *fallback);
/* The same for a title that a process gave itself: its first few words, up to any number, option
 * or path, so that "worker 17 of 200" is `worker`. */
NEVER_NULL char *role_of_title(const char *title, const char *fallback);
/* Changes an allocated role to that of its forks, where they do other work than it does. */
void role_make_fork(char **role);
/* Whether it only serves other processes of the job, and ends when they have. */
bool role_ends_with_job(const char *role);
