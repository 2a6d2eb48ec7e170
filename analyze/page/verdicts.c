#include "analyze/page/verdicts.h"

#include <math.h>

#include "analyze/page/wording.h"
#include "analyze/store/groups.h"
#include "proc/base/clock.h"
#include "proc/base/text.h"
#include "writer/store.h"

enum { WORSE, BETTER, UNCLEAR, SAME, VERDICTS };
static const char *const verdict_names[VERDICTS] = {"worse", "better", "unclear", "same"};

static void open_tile(struct page *page, const char *metric, size_t cells, const char *verdict)
{
    AUTO_FREE char *words = metric_heading(metric),
                   *heading = cells > 1 ? text_format("%s, in %zu combinations", words, cells)
                                        : text_copy(words);
    buffer_format(&page->body, "<div class=\"%s\">", verdict);
    html_element(&page->body, "span", heading);
}

static struct short_text change_of(const json_t *row)
{
    AUTO_FREE char *text =
        render_cell(&(struct answer_column){"change_percent", .kind = CELL_CHANGE}, row);
    return short_text_format("%s", text);
}

static void add_tile_of_cell(struct page *page, const json_t *row)
{
    const char *metric = json_text_at(row, "metric"), *verdict = json_text_at(row, "verdict");
    open_tile(page, metric, 1, verdict);
    if (isfinite(json_number_at(row, "change_percent")))
        buffer_format(&page->body, "<b>%s</b> ", change_of(row).text);
    html_element(&page->body, "strong", verdict);
    buffer_format(&page->body, "<p>%s → %s</p></div>",
                  metric_amount(metric, json_number_at(row, "base")).text,
                  metric_amount(metric, json_number_at(row, "new")).text);
}

struct count {
    size_t cells;
    const json_t *largest;
};

static void add_tile_of_matrix(struct page *page, const char *metric, size_t cells,
                               const struct count counts[VERDICTS])
{
    int lead = WORSE;
    while (lead < SAME && !counts[lead].cells)
        lead++;
    open_tile(page, metric, cells, verdict_names[lead]);
    buffer_format(&page->body, "<b>%zu %s</b>", counts[lead].cells, verdict_names[lead]);
    for (int verdict = lead + 1; verdict < VERDICTS; verdict++)
        if (counts[verdict].cells)
            buffer_format(&page->body, ", %zu %s", counts[verdict].cells, verdict_names[verdict]);
    for (int verdict = WORSE; verdict <= BETTER; verdict++) {
        const json_t *row = counts[verdict].largest;
        if (!row)
            continue;
        AUTO_FREE char *text = text_format("%s: %s at %s", verdict == WORSE ? "Worst" : "Best",
                                           change_of(row).text, json_text_at(row, "group"));
        html_element(&page->body, "p", text);
    }
    buffer_add_text(&page->body, "</div>");
}

static void add_tile(struct page *page, const json_t *rows, const char *metric)
{
    struct count counts[VERDICTS] = {0};
    const json_t *row, *last = NULL;
    size_t i, cells = 0;
    json_array_foreach (rows, i, row) {
        if (!text_equal(json_text_at(row, "metric"), metric))
            continue;
        int verdict = text_index(json_text_at(row, "verdict"), verdict_names, VERDICTS);
        struct count *count = &counts[verdict < 0 ? UNCLEAR : verdict];
        count->cells++;
        if (fabs(json_number_at(row, "change_percent")) >
            fabs(known_or(json_number_at(count->largest, "change_percent"), 0)))
            count->largest = row;
        cells++;
        last = row;
    }
    if (cells == 1)
        add_tile_of_cell(page, last);
    else
        add_tile_of_matrix(page, metric, cells, counts);
}

void page_add_verdicts(struct page *page, const json_t *rows, const text_array *metrics)
{
    buffer_add_text(&page->body, "<div class=\"verdicts\">");
    array_each (metric, metrics)
        add_tile(page, rows, *metric);
    buffer_add_text(&page->body, "</div>\n");
}

/* Those of a selection's terms that mean something without the store, unlike battery=last. */
static char *lasting_terms(const char *selection)
{
    AUTO_TEXTS text_array terms = {0};
    struct buffer kept = {0};
    if (!select_names_one(selection))
        text_split(selection, ',', &terms);
    array_each (term, &terms)
        if (strchr(*term, '=') && !text_after(*term, "battery=last") &&
            !text_after(*term, "job=last"))
            buffer_format(&kept, "%s%s", kept.length ? "," : "", *term);
    return buffer_take(&kept);
}

char *side_name(const struct request *request, const entry_list sides[SIDES], int side)
{
    AUTO_FREE char *terms = lasting_terms(request->operands.items[side]),
                   *others = lasting_terms(request->operands.items[side == BASE ? NEW : BASE]);
    if (!request->anonymize && *terms && !text_equal(terms, others))
        return text_copy(terms);
    AUTO_FREE char *names = runs_distinct(&sides[side], "name", NULL);
    const char *id = sides[side].items[0]->id;
    if (sides[side].count == 1)
        return text_format("%s (run %.*s)", names, SHORT_ID_LENGTH, id);
    return text_format("%s (%zu runs from %.*s on)", names, sides[side].count, SHORT_ID_LENGTH, id);
}

static void add_commits(struct answer *answer, const entry_list *runs)
{
    size_t count;
    free(runs_distinct(runs, "commit", &count));
    if (count > 1)
        answer_field(answer, "Commits", "%zu different ones", count);
    else if (*runs->items[0]->commit)
        answer_field(answer, "Commit", "%s", runs->items[0]->commit);
}

/* Only those in which the sides differ, which is what was compared. */
static void add_tags(struct answer *answer, const entry_list sides[SIDES], int side)
{
    AUTO_TEXTS text_array fields = {0};
    runs_tag_fields(&sides[side], false, &fields);
    array_each (field, &fields) {
        AUTO_FREE char *here = runs_distinct(&sides[side], *field, NULL),
                       *there = runs_distinct(&sides[side == BASE ? NEW : BASE], *field, NULL);
        if (!text_equal(here, there))
            answer_field(answer, "Tag", "%s=%s", *field, here);
    }
}

static void add_side(struct page *page, const entry_list sides[SIDES], int side)
{
    const entry_list *runs = &sides[side];
    const struct entry *first = runs->items[0], *last = *array_last(runs);
    AUTO_FREE char *names = runs_distinct(runs, "name", NULL),
                   *hosts = runs_distinct(runs, "host", NULL);
    AUTO_ANSWER struct answer answer;
    answer_init(&answer);
    answer_field(&answer, "Name", "%s", names);
    if (runs->count == 1)
        answer_field(&answer, "Run", "%.*s, on %s", SHORT_ID_LENGTH, first->id,
                     clock_local(first->started_s).text);
    else
        answer_field(&answer, "Runs", "%zu, from %s to %s", runs->count,
                     clock_local(first->started_s).text, clock_local(last->started_s).text);
    add_commits(&answer, runs);
    add_tags(&answer, sides, side);
    if (*hosts)
        answer_field(&answer, "Host", "%s", hosts);
    buffer_format(&page->body, "<div class=\"%s\">", side == BASE ? "baseline" : "c0");
    html_element(&page->body, "h3", side == BASE ? "Baseline" : "Current");
    render_html(&answer, &page->body);
    buffer_add_text(&page->body, "</div>");
}

void page_add_sides(struct page *page, const entry_list sides[SIDES])
{
    buffer_add_text(&page->body, "<div id=\"sides\">");
    add_side(page, sides, BASE);
    add_side(page, sides, NEW);
    buffer_add_text(&page->body, "</div>\n");
}
