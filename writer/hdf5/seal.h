/* A checksum that follows the end of the HDF5 data, where other readers ignore it.
 *
 * The HDF5 library can crash or loop on a damaged string heap, which has no checksum of its own.
 * The seal lets us refuse such a file first. A copy that another tool rewrote has none, and is
 * still read. */
#pragma once

#include <stdbool.h>

#include "proc/base/error.h"

/* Appends the seal and syncs the file. */
MUST_CHECK struct error *seal_append(const char *path);
bool seal_present(int descriptor);
/* False only if there is a seal and the contents do not match it. */
bool seal_intact(int descriptor);
