/* What a question returns: one JSON document for programs, and the same facts as sections for
 * people. Questions print nothing; `render` does, in any format. */
#pragma once

#include "proc/base/array.h"
#include "proc/base/buffer.h"
#include "proc/base/map.h"
#include "proc/base/units.h"
#include "writer/json.h"

enum cell_kind {
    CELL_NUMBER,
    CELL_TEXT,       /* shortened where the table is too wide */
    CELL_WORD,       /* never shortened */
    CELL_LABEL,      /* names its row: a table with any goes on below rather than lose a letter */
    CELL_LINES,      /* a list of texts, one above the other where there is room */
    CELL_ID,         /* a run's id or a commit, of which the start is enough */
    CELL_DATE,       /* ISO text */
    CELL_METRIC,     /* a number in the unit of the row's "metric" */
    CELL_CHANGE,     /* a percentage with its sign */
    CELL_DIFFERENCE, /* a number with its sign */
};

struct answer_column {
    const char *key;
    const char *heading; /* NULL: only in JSON and CSV */
    enum cell_kind kind;
    enum unit unit;
    const char *shown_key; /* what people see instead, in a row that has it; may be NULL */
};

enum section_kind {
    SECTION_TITLE,
    SECTION_FIELD,
    SECTION_PARAGRAPH,
    SECTION_LINES,
    SECTION_SPARKLINE,
    SECTION_TABLE
};

struct section {
    enum section_kind kind;
    char *label; /* of a field or sparkline; the heading of lines or a table. May be empty */
    char *text;
    number_array values; /* a sparkline's */
    double top;          /* the value of its tallest bar */
    ARRAY(struct answer_column) columns;
    json_t *rows;        /* objects for a table, strings for lines */
    bool hidden;         /* a table that is only for JSON and CSV */
    bool label_is_whole; /* however long, since it says whose figures follow */
    bool is_flush;       /* lines that work only from the first column */
    bool needs_store;    /* it names a command, which whoever is sent a page cannot run */
    size_t shown;        /* the most rows that text shows, or 0 for all */
};

struct answer {
    json_t *document; /* {"rows": [...], "warnings": [...]}, and whatever else the question adds */
    ARRAY(struct section *) sections;
    struct section *main; /* the table of "rows", which CSV gives */
    int exit_status;
    bool is_file; /* in a format of its own, which takes the place of all the rest */
    struct buffer file;
    struct names texts; /* for keys and headings that are not constants */
    char *ask_again_of; /* the recording that a live view follows, or NULL */
};

void answer_init(struct answer *answer);
void answer_deinit(struct answer *answer);
#define AUTO_ANSWER __attribute__((cleanup(answer_deinit)))

PRINTF(2) void answer_title(struct answer *answer, const char *format, ...);
PRINTF(3) void answer_field(struct answer *answer, const char *label, const char *format, ...);
PRINTF(2) void answer_paragraph(struct answer *answer, const char *format, ...);
/* A paragraph that says what to ask next. */
PRINTF(2) void answer_hint(struct answer *answer, const char *format, ...);
/* Lines that are shown as they are, such as a stack or a command. Returns the array to fill. */
json_t *answer_lines(struct answer *answer, const char *heading);
PRINTF(2) void lines_add(json_t *lines, const char *format, ...);
/* `caption` follows the bars. */
void answer_sparkline(struct answer *answer, const char *label, const number_array *values,
                      double top, const char *caption);
/* A table whose rows are the document's member `key`. The one under "rows" is the main table.
 * With a NULL key, it is only for people. */
struct section *answer_table(struct answer *answer, const char *key, const char *heading,
                             const struct answer_column *columns, size_t count);
/* Largest first, and unknown last. Rows that are equal keep their order. */
void rows_sort(json_t *rows, const char *key);
PRINTF(3) void answer_warn(struct answer *answer, const char *code, const char *format, ...);
/* Takes over a run's own warnings. */
void answer_warnings_from(struct answer *answer, const json_t *summary);
