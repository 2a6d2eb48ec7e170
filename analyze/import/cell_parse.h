/* Numbers and dates as people and spreadsheets write them. One value may be read two ways, as
 * 1,234 and 01/02/2026 can, so the whole file is looked at first; if none of it settles the
 * question, that is an error. */
#pragma once

#include "proc/base/error.h"

#define NO_BREAK_SPACE "\u00a0"

enum date_order { ORDER_UNKNOWN, ORDER_DAY_FIRST, ORDER_MONTH_FIRST };

/* How one file writes its cells. Zeroed, nothing is known. */
struct cell_style {
    char decimal; /* '.', ',' or 0 */
    enum date_order order;
    bool point_is_doubtful; /* as in a file with semicolons */
    bool order_given;       /* by the user */
};

void cell_learn_number(struct cell_style *style, const char *text);
void cell_learn_date(struct cell_style *style, const char *text);
bool cell_is_missing(const char *text);
bool cell_looks_numeric(const char *text);
/* A missing value gives NAN. */
MUST_CHECK struct error *cell_parse_number(const struct cell_style *style, const char *text,
                                           double *out);
/* With no zone, a time is UTC. */
MUST_CHECK struct error *cell_parse_date(const struct cell_style *style, const char *text,
                                         double *unix_s);
