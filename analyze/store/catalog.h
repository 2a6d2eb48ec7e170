/* The runs in a store, finished or not. */
#pragma once

#include "analyze/request.h"
#include "analyze/store/entry.h"

struct catalog {
    const char *option; /* --store, or NULL */
    bool anonymous;     /* what is selected loses its hosts and arguments */
    char *directory;
    bool loaded;
    entry_list entries;         /* by start, earliest first */
    entry_list outside;         /* files that were named directly */
    struct names hosts;         /* numbered as they are made anonymous */
    text_array problems;        /* one message for each file that could not be read */
    const char *latest_problem; /* of the file that was changed last, or NULL */
    double latest_problem_s;
};

static inline struct catalog catalog_for(const struct request *request)
{
    return (struct catalog){request->store, request->anonymize};
}

/* Loading twice does nothing, and a default store that does not exist yet is merely empty. */
MUST_CHECK struct error *catalog_load(struct catalog *catalog);
/* Names the files that could not be read. */
void catalog_warn(const struct catalog *catalog, struct answer *answer);
void catalog_deinit(struct catalog *catalog);
#define AUTO_CATALOG __attribute__((cleanup(catalog_deinit)))
