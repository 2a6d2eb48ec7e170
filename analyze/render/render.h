/* Writes an answer as text, JSON, CSV or Markdown. */
#pragma once

#include "analyze/answer.h"
#include "proc/base/style.h"

enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_CSV, FORMAT_MARKDOWN, FORMAT_COUNT };
extern const char *const format_names[FORMAT_COUNT];

/* CSV has no place for warnings: the caller prints those. */
void render(const struct answer *answer, enum format format, const struct style *style,
            struct buffer *out);

enum { HTML_MOST_ROWS = 1000 };

/* Part of a page, without the answer's title and sparklines. */
void render_html(const struct answer *answer, struct buffer *out);
/* `tag` may have attributes after its name. */
void html_element(struct buffer *out, const char *tag, const char *text);
/* The same for a text that quotes one line of source between backticks. */
void html_quoting(struct buffer *out, const char *tag, const char *text);

/* For the renderers. */
void render_text(const struct answer *answer, const struct style *style, struct buffer *out);
void render_markdown(const struct answer *answer, struct buffer *out);
/* A cell as people read it, allocated and not yet escaped. */
char *render_cell(const struct answer_column *column, const json_t *row);
/* How many of a table's rows people are shown. */
size_t render_row_count(const struct section *table);
/* Whether people are shown the column: it has a heading, and something in it. */
bool render_shows(const struct section *table, const struct answer_column *column, size_t rows);
bool render_aligns_right(const struct answer_column *column);
void render_bars(const struct section *sparkline, struct buffer *out);
