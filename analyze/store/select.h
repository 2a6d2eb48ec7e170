/* RUN and SELECT: how the user names runs. runprof-analyze(1) gives the syntax. */
#pragma once

#include "analyze/store/catalog.h"
#include "proc/base/error.h"

/* The allocated path of the one run that `text` names. The store is read only if it is no file. */
MUST_CHECK struct error *select_path(struct catalog *catalog, const char *text, char **path);
/* Appends the runs that match, earliest first; they belong to the catalog. Terms that match nothing
 * are no error, but a RUN that is not there is. NULL selects all. */
MUST_CHECK struct error *select_runs(struct catalog *catalog, const char *text, entry_list *out);
/* The same, but no match is an error. */
MUST_CHECK struct error *select_some(struct catalog *catalog, const char *text, entry_list *out);
/* Whether the text is a RUN, rather than terms. */
bool select_names_one(const char *text);
