/* Says on standard error, while the job runs, that stacks cannot be had, so that nobody finds out
 * only when the allocation is spent. Each kind of trouble gets one line. */
#pragma once

#include "proc/activity.h"
#include "proc/base/map.h"

struct notices {
    bool is_silent;
    struct names said; /* codes */
};

/* The line is dropped if it could not be written at once. */
void notices_say(struct notices *notices, const char *code, const char *message);
/* The allocated words for a program that has no running stacks. */
char *notices_describe_gap(enum stack_gap gap, const char *role);
