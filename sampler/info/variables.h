/* Reads our environment. `names` are separated by spaces, and may be NULL; the first that is set
 * and not empty counts. */
#pragma once

const char *variable_text(const char *names);
/* `fallback` unless it is a whole number from 0 up. */
long variable_number(const char *names, long fallback);
