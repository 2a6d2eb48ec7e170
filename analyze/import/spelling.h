/* Numbers and dates as people and spreadsheets write them. One value may be read two ways, as
 * 1,234 and 01/02/2026 can, so the whole file is looked at first; if none of it settles the
 * question, that is an error. */
#pragma once

#include "proc/base/error.h"

/* Zeroed, nothing is known. */
struct spelling {
    char decimal;           /* '.', ',' or 0 */
    char order;             /* 'd' or 'm' for which comes first, or 0 */
    bool point_is_doubtful; /* as in a file with semicolons */
    bool order_given;       /* by the user */
};

void spelling_learn_number(struct spelling *spelling, const char *text);
void spelling_learn_date(struct spelling *spelling, const char *text);
bool spelling_is_missing(const char *text);
bool spelling_looks_numeric(const char *text);
/* A missing value gives NAN. */
MUST_CHECK struct error *spelling_number(const struct spelling *spelling, const char *text,
                                         double *out);
/* With no zone, a time is UTC. */
MUST_CHECK struct error *spelling_date(const struct spelling *spelling, const char *text,
                                       double *unix_s);
