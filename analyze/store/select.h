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
/* Whether `text` is a file that is no recording, and no run has that name. */
bool select_means_foreign_file(const struct request *request, const char *text);

/* As select_some, but with the ranks of each launch as one run, unless the text names ranks. */
MUST_CHECK struct error *select_whole_runs(struct catalog *catalog, const char *text,
                                           entry_list *out);
/* The one launch that the text names, by any of its ranks; or a run that is not part of one. */
MUST_CHECK struct error *select_one_job(struct catalog *catalog, const char *text,
                                        const struct entry **out);
/* The launch that the text names as a whole; NULL if it names anything else. */
MUST_CHECK struct error *select_if_job(struct catalog *catalog, const char *text,
                                       const struct entry **out);
/* "NAME (job 7, step 0)", allocated. */
char *select_caption(const struct entry *job);
