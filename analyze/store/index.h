/* A cache of the store's entries, which spares opening every recording. */
#pragma once

#include "analyze/store/entry.h"
#include "proc/base/map.h"

/* Maps each entry's `stamp` to the entry, whose path is not set. */
void index_read(const char *directory, struct map *out);
/* Entries with no stamp are left out. */
void index_write(const char *directory, const entry_list *entries);
