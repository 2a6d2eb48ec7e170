/* A checksum that follows the end of the HDF5 data, where other readers ignore it.
 *
 * HDF5's string heaps have no checksum of their own, so damage there could pass for other text. A
 * copy that another tool rewrote has no seal, and is still read. */
#pragma once

#include <stdbool.h>

#include "proc/base/error.h"

/* The file must be closed in HDF5 first. */
MUST_CHECK struct error *seal_append(const char *path);
bool seal_present(int descriptor);
/* False only if there is a seal and the contents do not match it. */
bool seal_intact(int descriptor);
