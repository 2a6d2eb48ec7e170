/* Cells that carry their unit, as "101.2 s", "1m 20s", "1-02:03:04" and "1.5 GB" do. */
#pragma once

#include "analyze/import/cell_parse.h"
#include "proc/base/units.h"

/* What follows the number that starts the text, or NULL if none does. */
const char *quantity_unit(const char *text);
/* UNIT_SECONDS, UNIT_BYTES or UNIT_PERCENT, and how many of those one of `word` is; or else
 * UNIT_NONE and 1. Sizes are binary, as everywhere in runprof. */
enum unit quantity_kind(const char *word, double *factor);
/* Allocated: the text without its unit. */
NEVER_NULL char *quantity_number(const char *text);
/* Gives the value in `unit`. A number that stands alone counts `bare` of those; a missing value
 * gives NAN. */
MUST_CHECK struct error *quantity_parse(const struct cell_style *style, const char *text,
                                        enum unit unit, double bare, double *out);
/* [DAYS-][HOURS:]MINUTES:SECONDS, or seconds alone. */
bool quantity_parse_clock(const char *text, double *seconds);
