/* A file that is being imported, as each format's reader sees it. A reader checks everything and
 * stores nothing, so a file is imported whole or not at all. Its errors start with their line. */
#pragma once

#include "analyze/answer.h"
#include "analyze/import/cell_parse.h"
#include "analyze/request.h"
#include "writer/summary/summary.h"

/* Under this key a reader may put the summary as release 1 read it. The id is then made from that,
 * so that a history is not imported twice. */
#define IMPORT_FORMER_READING "former_reading"

struct import_file {
    const struct request *request;
    const char *path;
    char *text;            /* UTF-8, with every line ending in LF */
    json_t *runs;          /* the summaries so far */
    struct answer *answer; /* for warnings */
    size_t totals;         /* rows left out as sums or means */
    size_t left_out;       /* rows, for other reasons */
    bool is_unknown;       /* it was refused as being in none of the formats */
};

/* A new summary of a run that went well. NAN: it has the file's date. */
json_t *import_file_add_run(struct import_file *file, const char *name, double started_s);
/* A date such as 20260414 or 2026-04-14 in the file's name, or NAN. */
double import_file_date_in_name(const struct import_file *file);
/* The same, or else in the name of its folder. */
double import_file_date_in_path(const struct import_file *file);
/* Allocated: the file's name, up to its first dot. */
NEVER_NULL char *import_file_stem(const struct import_file *file);
/* Allocated: the name of its folder. */
NEVER_NULL char *import_file_folder(const struct import_file *file);
/* What --decimal and --dates say of a table's cells. */
MUST_CHECK struct error *import_file_style(const struct import_file *file, char delimiter,
                                           struct cell_style *style);
/* "higher" or "lower" if --metric says so of this one, or NULL. */
const char *import_file_better(const struct import_file *file, const char *metric);

/* Names the file. A warning that several rows have is given once. */
PRINTF(3)
void import_file_warn(struct import_file *file, const char *code, const char *format, ...);
/* Warns of `count` rows, if there are any. `which` follows the word "rows". */
void import_file_left_out(struct import_file *file, size_t count, const char *which);

/* These three do nothing with an empty value. Runs with other parameters are not alike. */
void import_run_tag(json_t *summary, const char *key, const char *value);
void import_run_parameter(json_t *summary, const char *key, const char *value);
void import_run_host(const struct import_file *file, json_t *summary, const char *host);
/* From its user and system time. */
void import_run_add_cpu(json_t *summary);
/* How far its numbers can be trusted: said now, and by `report` later. */
void import_run_caveat(struct answer *answer, json_t *summary, const char *message);

/* Whether the word, in any case, is in a list of lower-case words. */
bool import_word_is(const char *word, const char *list);
