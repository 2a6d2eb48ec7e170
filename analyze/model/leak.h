/* Sustained growth of memory, the process behind it, and how long it can go on. */
#pragma once

#include "analyze/model/run.h"
#include "writer/reduce/growth.h"

struct leak {
    struct growth_figures growth;
    const struct run_process *process; /* the one that grew most, or NULL */
    double process_share;              /* of the growth */
    double limit_bytes, until_limit_s;
};

MUST_CHECK struct error *leak_find(struct run *run, struct leak *out);
/* "10 MiB/s", or by the hour if it is slow. */
struct short_text leak_rate(double bytes_per_s);
/* Appends "10 MiB/s (...)", for a leak that is one. */
void leak_describe(const struct leak *leak, struct buffer *out);
