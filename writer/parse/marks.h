/* The lines with which a job marks its own sections. */
#pragma once

#include <stdbool.h>

#include "proc/base/allocate.h"

enum { MARK_LINE_LIMIT = 8192, MARK_LABEL_LIMIT = 200 };

struct mark {
    enum { MARK_NONE, MARK_TIMED, MARK_BEGIN, MARK_END, MARK_VALUE } kind;
    const char *label; /* within the line */
    double number;     /* seconds, for a timed one */
};

/* "[PERF] label: 12.34 ms", anywhere in a line of output. Both change the line. */
struct mark mark_parse_output(char *line);
/* The same, or "begin LABEL", "end LABEL" or "value NAME NUMBER". */
struct mark mark_parse_command(char *line);
/* The label that its siblings share, allocated: tick.time=7.total gives tick.time=*.total. */
NEVER_NULL char *mark_group(const char *label);
/* Whether a user's own metric may have that name. */
bool mark_name_is_free(const char *name);
