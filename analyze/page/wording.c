#include "analyze/page/wording.h"

#include <ctype.h>

#include "proc/base/text.h"
#include "proc/metrics.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyz_"

char *metric_heading(const char *metric)
{
    if (text_after(metric, SPAN_PREFIX))
        return text_format("Time in %s", metric_words(metric));
    char *heading = text_copy(metric_words(metric));
    if (metric_find(metric) >= 0)
        *heading = (char)toupper((unsigned char)*heading);
    return heading;
}

struct short_text metric_amount(const char *metric, double value)
{
    enum unit unit = metric_unit(metric);
    return unit == UNIT_NONE ? short_text_format("%.4g", value) : human(unit, value);
}

/* A name with no underscore, such as "threads", is a word already. */
static char *sentence_in_words(const char *text)
{
    struct buffer out = {0};
    while (*text) {
        size_t length = strspn(text, NAME_LETTERS);
        AUTO_FREE char *word = text_slice(text, length ? length : 1);
        buffer_add_text(&out, strchr(word, '_') ? metric_words(word) : word);
        text += strlen(word);
    }
    return buffer_take(&out);
}

static void reword_column(struct section *table, struct answer_column *column)
{
    if (column->heading && text_equal(column->heading, "BASE"))
        column->heading = "BASELINE";
    else if (column->heading && text_equal(column->heading, "NEW"))
        column->heading = "CURRENT";
    if (!text_equal(column->key, "metric"))
        return;
    column->key = "metric_heading";
    size_t i;
    json_t *row;
    json_array_foreach (table->rows, i, row) {
        AUTO_FREE char *heading = metric_heading(json_text_at(row, "metric"));
        json_set_text(row, column->key, heading);
    }
}

/* A pivoted table is headed "METRIC: legend". */
static void reword_label(struct section *table, const json_t *rows)
{
    size_t i;
    const json_t *row;
    json_array_foreach (rows, i, row) {
        const char *metric = json_text_at(row, "metric"), *rest = text_after(table->label, metric);
        if (*metric && rest && text_after(rest, ": ")) {
            AUTO_FREE char *heading = metric_heading(metric),
                           *label = text_format("%s%s", heading, rest);
            text_replace(&table->label, label);
            return;
        }
    }
}

void answer_use_words(struct answer *answer)
{
    array_each (section, &answer->sections) {
        array_each (column, &(*section)->columns)
            reword_column(*section, column);
        reword_label(*section, json_object_get(answer->document, "rows"));
    }
    size_t i;
    json_t *warning;
    json_array_foreach (json_object_get(answer->document, "warnings"), i, warning) {
        AUTO_FREE char *message = sentence_in_words(json_text_at(warning, "message"));
        json_set_text(warning, "message", message);
    }
}

void page_add_in_words(struct page *page, question *ask, const struct request *request)
{
    enum { MOST_ROWS = 1000 };
    struct request longer = *request;
    longer.top = MOST_ROWS;
    AUTO_ANSWER struct answer answer;
    answer_init(&answer);
    AUTO_ERROR struct error *error = ask(&longer, &answer);
    if (error)
        return;
    json_object_del(answer.document, "warnings");
    answer_use_words(&answer);
    render_html(&answer, &page->body);
}
