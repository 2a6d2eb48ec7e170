/* Reading other tools' records as summaries. A reader checks everything and stores nothing, so a
 * file is imported whole or not at all. An error starts with its line. */
#pragma once

#include "analyze/request.h"
#include "writer/summary/summary.h"

struct source {
    const struct request *request;
    const char *path;
    char *text;    /* UTF-8, with every line ending in LF */
    json_t *runs;  /* the summaries so far */
    size_t totals; /* rows left out as sums or means */
};

/* A new summary of a run that went well. NAN: it has the file's date. */
json_t *source_add_run(struct source *source, const char *name, double started_s);
/* A date such as 20260414 or 2026-04-14 in the file's name, or NAN. */
double source_date_in_name(const struct source *source);

MUST_CHECK struct error *import_table(struct source *source);
MUST_CHECK struct error *import_cime(struct source *source);
MUST_CHECK struct error *import_gnu_time(struct source *source);
bool import_is_cime(const struct source *source);
