/* The runs in a store, finished or not. */
#pragma once

#include "analyze/store/entry.h"

struct catalog {
    const char *option; /* --store, or NULL */
    char *directory;
    bool loaded;
    entry_list entries;  /* by start, earliest first */
    entry_list outside;  /* files that were named directly */
    text_array problems; /* one message for each file that could not be read */
};

/* A zeroed catalog with its `option` set is ready for use. Loading twice does nothing, and a
 * default store that does not exist yet is merely empty. */
MUST_CHECK struct error *catalog_load(struct catalog *catalog);
void catalog_deinit(struct catalog *catalog);
#define AUTO_CATALOG __attribute__((cleanup(catalog_deinit)))
