/* A file that is being imported, as each format's reader sees it. A reader checks everything and
 * stores nothing, so a file is imported whole or not at all. Its errors start with their line. */
#pragma once

#include "analyze/answer.h"
#include "analyze/request.h"
#include "writer/summary/summary.h"

struct import_file {
    const struct request *request;
    const char *path;
    char *text;            /* UTF-8, with every line ending in LF */
    json_t *runs;          /* the summaries so far */
    struct answer *answer; /* for warnings */
    size_t totals;         /* rows left out as sums or means */
};

/* A new summary of a run that went well. NAN: it has the file's date. */
json_t *import_file_add_run(struct import_file *file, const char *name, double started_s);
/* A date such as 20260414 or 2026-04-14 in the file's name, or NAN. */
double import_file_date_in_name(const struct import_file *file);
