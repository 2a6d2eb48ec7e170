/* One timer file, as it is or compressed with gzip. */
#pragma once

#include "writer/parse/timers.h"

/* A file of another kind is no error, and has no timers. `out` must be deinitialised, even after a
 * failure. */
MUST_CHECK struct error *timer_file_read(const char *path, struct timer_file *out);
