#include "analyze/page/steps.h"

#include <math.h>

#include "analyze/history/trend.h"
#include "analyze/page/wording.h"
#include "proc/base/text.h"
#include "writer/summary/summary.h"

/* The rest of the steps are folded away. */
enum { OPEN_EVENTS = 6, MOST_EVENTS = 500 };

static char *cell_of(const json_t *event, const char *key, enum cell_kind kind)
{
    return render_cell(&(struct answer_column){key, .kind = kind}, event);
}

static void add_heading(struct page *page, const json_t *event, bool is_step)
{
    const char *metric = json_text_at(event, "metric"), *group = json_text_at(event, "group");
    double percent = json_number_at(event, "change_percent");
    const char *verb = percent > 0 ? "rose" : "fell";
    AUTO_FREE char *subject = metric_heading(metric),
                   *heading = text_format(
                       "%s%s%s %s %sby %.*f%%, from %s to %s: %s", subject, *group ? " of " : "",
                       group, verb, is_step ? "" : "slowly ", fabs(percent) < 99.95, fabs(percent),
                       metric_amount(metric, json_number_at(event, "before")).text,
                       metric_amount(metric, json_number_at(event, "after")).text,
                       json_text_at(event, "verdict"));
    html_element(&page->body, "h3", heading);
}

static void describe_runs(const json_t *step, struct answer *answer)
{
    AUTO_FREE char *first = cell_of(step, "earliest_id", CELL_ID),
                   *last = cell_of(step, "latest_id", CELL_ID),
                   *from = cell_of(step, "earliest_started", CELL_DATE),
                   *to = cell_of(step, "latest_started", CELL_DATE);
    double runs = json_number_at(step, "range_runs");
    if (runs == 1)
        answer_field(answer, "Run", "It came with %s (%s).", first, from);
    else
        answer_field(answer, "Runs", "It came with one of the %.0f from %s (%s) to %s (%s).", runs,
                     first, from, last, to);
}

static void describe_commits(const json_t *step, struct answer *answer)
{
    const char *old = json_text_at(step, "old_commit"), *new = json_text_at(step, "new_commit");
    if (!*old || !*new)
        answer_field(answer, "Commits", "Unknown: none was recorded %s it.",
                     *old ? "after" : "before");
    else if (text_equal(old, new))
        answer_field(answer, "Commit", "It stayed %.12s: look at the machine, libraries and input.",
                     old);
    else
        answer_field(answer, "Commits", "After %.12s, and no later than %.12s.", old, new);
}

static void describe_drift(const json_t *drift, struct answer *answer)
{
    AUTO_FREE char *first = cell_of(drift, "id", CELL_ID),
                   *from = cell_of(drift, "started", CELL_DATE);
    answer_field(answer, "Drift", "%s, since run %s (%s).", json_text_at(drift, "rate"), first,
                 from);
}

static void add_event(struct page *page, const json_t *event)
{
    bool is_step = text_equal(json_text_at(event, "kind"), "step");
    AUTO_ANSWER struct answer answer;
    answer_init(&answer);
    if (is_step) {
        describe_runs(event, &answer);
        describe_commits(event, &answer);
    } else {
        describe_drift(event, &answer);
    }
    buffer_format(&page->body, "<div class=\"event %s\">", json_text_at(event, "verdict"));
    add_heading(page, event, is_step);
    render_html(&answer, &page->body);
    if (*json_text_at(event, "bisect"))
        html_element(&page->body, "code class=\"bisect\"", json_text_at(event, "bisect"));
    buffer_add_text(&page->body, "</div>\n");
}

/* Steps before drifts, and the largest first, taking a halving to be as large as a doubling. */
static void add_events(struct page *page, json_t *events)
{
    size_t i, count = json_array_size(events);
    json_t *event;
    json_array_foreach (events, i, event) {
        json_set_number(event, "size", fabs(log1p(json_number_at(event, "change_percent") / 100)));
        json_set_number(event, "is_step", text_equal(json_text_at(event, "kind"), "step"));
    }
    rows_sort(events, "size");
    rows_sort(events, "is_step");
    for (i = 0; i < count && i < MOST_EVENTS; i++) {
        if (i == OPEN_EVENTS)
            buffer_format(&page->body, "<details><summary>%zu more</summary>", count - OPEN_EVENTS);
        add_event(page, json_array_get(events, i));
    }
    if (count > MOST_EVENTS)
        buffer_format(&page->body, "<p class=\"quiet\">The last %zu are left out.</p>",
                      count - MOST_EVENTS);
    if (count > OPEN_EVENTS)
        buffer_add_text(&page->body, "</details>");
}

/* The other warnings are about the selection, and the page has them at its top. */
static void add_notes(struct page *page, const struct answer *trend)
{
    AUTO_ANSWER struct answer notes;
    answer_init(&notes);
    array_each (section, &trend->sections)
        if ((*section)->kind == SECTION_PARAGRAPH)
            answer_paragraph(&notes, "%s", (*section)->text);
    size_t i;
    json_t *warning;
    json_array_foreach (json_object_get(trend->document, "warnings"), i, warning)
        if (text_in_list(json_text_at(warning, "code"), "latest-outlier zero-values no-values"))
            json_array_append(json_list(notes.document, "warnings"), warning);
    if (summary_has_warning(trend->document, "few-runs"))
        answer_paragraph(&notes,
                         "A history of fewer than %d like runs is too short to tell a step from "
                         "noise, and was not searched for any.",
                         TREND_FEWEST_RUNS);
    render_html(&notes, &page->body);
}

void page_add_steps(struct page *page, const struct answer *trend)
{
    page_open_section(page, "trend", "Steps and drift");
    add_events(page, trend->main->rows);
    add_notes(page, trend);
    page_close_section(page);
}
