/* Another tool's table, read by the names of its columns, however a spreadsheet has saved it.
 * Names are compared by their letters, digits and %, in lower case: "Job ID" is "jobid". A list of
 * names has spaces between them, and the first that the table has is taken. */
#pragma once

#include "analyze/import/cell_parse.h"
#include "analyze/import/csv.h"
#include "analyze/import/import_file.h"

struct sheet {
    struct import_file *file;
    text_array header; /* as written */
    text_array names;
    text_array cells; /* of the current row */
    struct csv csv;
    struct cell_style style;
};

/* A header is looked for no further into a file. */
enum { SHEET_HEADER_WITHIN_BYTES = 1 << 17 };

/* Whether the header is that of the tool. */
typedef bool sheet_marks(const struct sheet *sheet);
typedef struct error *sheet_row_reader(struct sheet *sheet, void *state);

struct sheet_metric {
    const char *names;
    enum metric metric;
    double bare; /* what a number with no unit counts, in the metric's unit */
};

bool sheet_recognise(const struct import_file *file, sheet_marks *marks);
MUST_CHECK struct error *sheet_read(struct import_file *file, sheet_marks *marks,
                                    sheet_row_reader *read, void *state);
/* The same for a `text` that was made from the file line for line, under `added` lines. */
MUST_CHECK struct error *sheet_read_rewritten(struct import_file *file, const char *text,
                                              size_t added, sheet_marks *marks,
                                              sheet_row_reader *read, void *state);

/* How many of these columns the table has. */
size_t sheet_count(const struct sheet *sheet, const char *names);
/* Empty where the column or its value is missing. */
NEVER_NULL const char *sheet_cell(const struct sheet *sheet, const char *names);
NEVER_NULL const char *sheet_cell_at(const struct sheet *sheet, size_t column);
/* A count or an id, without the separators or the fraction that a spreadsheet gave it. */
struct short_text sheet_whole(const struct sheet *sheet, const char *names);
/* These give NAN for what is missing. */
MUST_CHECK struct error *sheet_quantity(const struct sheet *sheet, const char *names,
                                        enum unit unit, double bare, double *out);
MUST_CHECK struct error *sheet_date(const struct sheet *sheet, const char *names, double *unix_s);
MUST_CHECK struct error *sheet_metrics(const struct sheet *sheet,
                                       const struct sheet_metric *metrics, size_t count,
                                       json_t *summary);
