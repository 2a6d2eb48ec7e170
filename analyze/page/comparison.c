/* The page for a comparison of two runs, two sets of runs, or a matrix and its baseline. */
#include "analyze/chart/charts.h"
#include "analyze/chart/matrix.h"
#include "analyze/history/causes.h"
#include "analyze/history/changed_functions.h"
#include "analyze/page/figures.h"
#include "analyze/page/pages.h"
#include "analyze/page/stack_change.h"
#include "analyze/page/verdicts.h"
#include "analyze/page/wording.h"
#include "proc/base/text.h"

enum { MOST_CAUSES = 15 };

static bool have_stacks(const entry_list sides[SIDES])
{
    bool found[SIDES] = {0};
    for (int side = BASE; side < SIDES; side++)
        array_each (entry, &sides[side])
            found[side] |= (*entry)->has_stacks;
    return found[BASE] && found[NEW];
}

static bool has_rows(const struct answer *answer)
{
    array_each (section, &answer->sections)
        if (!(*section)->hidden && json_array_size((*section)->rows))
            return true;
    return false;
}

static void add_answer(struct page *page, const char *id, const char *heading,
                       struct answer *answer)
{
    answer_use_words(answer);
    page_open_section(page, id, heading);
    render_html(answer, &page->body);
    page_close_section(page);
}

static struct error *add_own_code(struct page *page, const struct request *request,
                                  const struct cells *cells)
{
    struct request own = *request;
    own.own = true;
    own.top = MOST_CAUSES;
    AUTO_ANSWER struct answer answer;
    answer_init(&answer);
    array_each (cell, &cells->paired) {
        AUTO_FREE char *caption = cell_caption(cells, cell);
        if (have_stacks(cell->runs))
            TRY(changed_functions_add(&own, cell->runs, cells->paired.count > 1 ? caption : "",
                                      &answer));
    }
    if (!answer.sections.count)
        return NULL;
    if (has_rows(&answer))
        answer_paragraph(&answer, "Time in a library counts for the function that called it.");
    else
        answer_paragraph(&answer, "No function's time changed by more than noise.");
    add_answer(page, "own-code", "What changed in the program's own code", &answer);
    return NULL;
}

/* Spans are the program's own account of its time, so they leave the answer for a section ahead of
 * the stacks. */
static void add_spans(struct page *page, struct answer *causes)
{
    const json_t *rows = json_object_get(causes->document, "spans");
    array_each (section, &causes->sections) {
        if (!json_array_size(rows) || (*section)->rows != rows)
            continue;
        struct answer part = {.sections = {section, 1}};
        text_replace(&(*section)->label, "In a mean run");
        add_answer(page, "timers", "What changed in the program's timers", &part);
        (*section)->hidden = true;
    }
}

static struct error *add_causes(struct page *page, const struct request *request,
                                const entry_list sides[SIDES])
{
    struct request all = *request;
    all.top = MOST_CAUSES;
    AUTO_ANSWER struct answer answer;
    answer_init(&answer);
    TRY(causes_add(&all, sides, &answer));
    add_spans(page, &answer);
    TRY(page_add_stack_change(page, request, sides));
    if (has_rows(&answer))
        add_answer(page, "all-code", "What changed in all code, libraries included", &answer);
    return NULL;
}

/* Their legends give the sides by `names`, since "last" means nothing without the store. */
static void add_charts(struct page *page, const struct request *request, char *names[SIDES],
                       struct answer *answer, const text_array *metrics)
{
    struct request named = *request;
    named.operands = (text_array){names, SIDES};
    page_open_section(page, "comparison", "Baseline and current");
    page_open_charts(page);
    for (size_t i = 0; i < metrics->count && !page_is_full(page); i++)
        page_add_chart(page, chart_comparison(&named, answer->document, metrics->items[i]));
    page_close_charts(page);
    array_each (section, &answer->sections)
        (*section)->shown = 0;
    render_html(answer, &page->body);
    page_close_section(page);
}

/* It takes the warnings from the answer, since they say how far to trust the verdicts. */
static void add_opening(struct page *page, const struct compared *compared, struct answer *answer,
                        const text_array *metrics)
{
    AUTO_ANSWER struct answer warnings;
    answer_init(&warnings);
    answer_warnings_from(&warnings, answer->document);
    json_array_clear(json_list(answer->document, "warnings"));
    page_open_section(page, "verdicts", "");
    page_add_verdicts(page, answer->main->rows, metrics);
    page_add_sides(page, compared->sides);
    render_html(&warnings, &page->body);
    page_close_section(page);
}

static void metrics_of(const json_t *rows, text_array *out)
{
    struct names seen = {0};
    size_t i;
    const json_t *row;
    json_array_foreach (rows, i, row)
        if (names_intern(&seen, json_text_at(row, "metric")) == out->count)
            *array_push(out) = text_copy(json_text_at(row, "metric"));
    names_deinit(&seen);
}

struct error *page_of_comparison(struct page *page, const struct request *request)
{
    AUTO_CATALOG struct catalog catalog = catalog_for(request);
    AUTO_COMPARED struct compared compared = {0};
    AUTO_TEXTS text_array metrics = {0};
    AUTO_ANSWER struct answer answer;
    answer_init(&answer);
    TRY(compare_add(request, &catalog, &compared, &answer));
    const struct cells *cells = &compared.cells;
    TRY(matrix_check_compared_panel(&cells->fields, request->panel));
    AUTO_FREE char *base = side_name(request, compared.sides, BASE),
                   *new = side_name(request, compared.sides, NEW);
    page->title = text_format("%s against the baseline %s", new, base);
    metrics_of(answer.main->rows, &metrics);
    answer_use_words(&answer);
    add_opening(page, &compared, &answer, &metrics);
    if (cells->paired.count > 1) {
        add_charts(page, request, (char *[]){base, new}, &answer, &metrics);
        return add_own_code(page, request, cells);
    }
    const entry_list *sides = cells->paired.items[0].runs;
    TRY(add_own_code(page, request, cells));
    TRY(add_causes(page, request, sides));
    add_charts(page, request, (char *[]){base, new}, &answer, &metrics);
    return NULL;
}
