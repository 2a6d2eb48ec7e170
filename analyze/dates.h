/* Dates as selectors and recordings spell them. */
#pragma once

#include <stdbool.h>

/* An ISO 8601 date or time, with or without its dashes and colons. With no zone it is local time.
 * `resolution_s`, unless NULL, gets the length of the last unit given: 86400 for a date alone. */
bool date_parse_iso(const char *text, double *unix_s, double *resolution_s);
/* The same, but UTC if it has no zone. */
bool date_parse_iso_utc(const char *text, double *unix_s);
