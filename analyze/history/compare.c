#include "analyze/history/compare.h"

#include <math.h>

#include "analyze/history/compare_table.h"
#include "analyze/history/sampling.h"
#include "analyze/statistics/summary.h"
#include "proc/base/text.h"
#include "writer/summary/summary.h"

enum { USUAL_ROWS = 40, ENOUGH_RUNS = 5 };
#define CONTENTION_GAP 0.15

struct comparison {
    const struct request *request;
    struct aggregate aggregate;
    double smallest_percent;
    text_array metrics, extra_fields;
    size_t fewest_runs;
    bool mixes_hosts;
    bool by_rounds; /* some test was of pairs */
    bool
        rests_on_blocks; /* some verdict of better or worse is from sides that did not take turns */
    bool may_be_drift;   /* some would be, but for the drift */
};

static struct short_text interval_text(const struct change *change)
{
    return short_text_format("%+.*f to %+.*f%%", fabs(change->low_percent) < 99.95,
                             change->low_percent, fabs(change->high_percent) < 99.95,
                             change->high_percent);
}

static void note_order(struct comparison *comparison, const struct change *change)
{
    if (change->rounds)
        comparison->by_rounds = true;
    if (fabs(change->percent) < comparison->smallest_percent)
        return;
    if (change->in_blocks && change->direction)
        comparison->rests_on_blocks = true;
    if (change->may_be_drift)
        comparison->may_be_drift = true;
}

static void add_row(struct comparison *comparison, const struct comparison_cell *cell,
                    const char *metric, json_t *row)
{
    AUTO_NUMBERS number_array base = {0}, new = {0};
    runs_values(&cell->runs[BASE], metric, &base);
    runs_values(&cell->runs[NEW], metric, &new);
    struct change change = sampled_change(cell->runs, metric, comparison->aggregate);
    bool higher = runs_higher_is_better(&cell->runs[NEW], metric) ||
                  runs_higher_is_better(&cell->runs[BASE], metric);
    json_set_text(row, "metric", metric);
    json_set_number(row, "base", change.base);
    json_set_number(row, "new", change.new);
    json_set_number(row, "change_percent", change.percent);
    json_set_number(row, "low_percent", change.low_percent);
    json_set_number(row, "high_percent", change.high_percent);
    json_set_text(row, "interval",
                  isfinite(change.low_percent) ? interval_text(&change).text : NULL);
    json_set_text(row, "verdict", change_verdict(&change, comparison->smallest_percent, higher));
    json_set_number(row, "rounds", change.rounds ? (double)change.rounds : NAN);
    note_order(comparison, &change);
    json_set_number(row, "p_value", change.p_value);
    json_set_number(row, "base_runs", (double)base.count);
    json_set_number(row, "new_runs", (double)new.count);
    array_each (field, &comparison->extra_fields) {
        AUTO_FREE char *value = cell_field(cell, *field);
        if (!json_object_get(row, *field))
            json_set_text(row, *field, value);
    }
}

static double contention(const entry_list *runs)
{
    AUTO_NUMBERS number_array shares = {0};
    array_each (entry, runs) {
        const double *metrics = (*entry)->metrics;
        if (isfinite(metrics[METRIC_RUNQUEUE_WAIT] / metrics[METRIC_CPU]))
            *array_push(&shares) =
                metrics[METRIC_RUNQUEUE_WAIT] / fmax(metrics[METRIC_CPU], metrics[METRIC_WALL]);
    }
    return numbers_median(shares.items, shares.count);
}

static void warn_of_circumstances(struct comparison *comparison, const struct cells *cells,
                                  const struct comparison_cell *cell, struct answer *answer)
{
    size_t counts[SIDES];
    AUTO_FREE char *before = runs_distinct(&cell->runs[BASE], "host", &counts[BASE]),
                   *after = runs_distinct(&cell->runs[NEW], "host", &counts[NEW]);
    if (!comparison->mixes_hosts &&
        (counts[BASE] > 1 || counts[NEW] > 1 || !text_equal(before, after))) {
        answer_warn(answer, "hosts-differ",
                    "the hosts differ (%s against %s), so the change may be the machine's",
                    *before ? before : "unknown", *after ? after : "unknown");
        comparison->mixes_hosts = true;
    }
    double was = contention(&cell->runs[BASE]), is = contention(&cell->runs[NEW]);
    if (fabs(is - was) > CONTENTION_GAP &&
        !summary_has_warning(answer->document, "contention-differs")) {
        AUTO_JSON json_t *labels = cell_labels(cells, cell);
        AUTO_FREE char *caption = labels_caption(labels);
        answer_warn(answer, "contention-differs",
                    "contention differs%s%s: threads waited for a core %s of the time in the base "
                    "and %s in the new runs, so trust cpu_s over wall_s",
                    *caption ? ", first at " : "", caption, human_share(was).text,
                    human_share(is).text);
    }
    for (int side = BASE; side < SIDES; side++)
        if (cell->runs[side].count < comparison->fewest_runs)
            comparison->fewest_runs = cell->runs[side].count;
}

static void warn_of_sampling(const struct comparison *comparison, struct answer *answer)
{
    if (comparison->fewest_runs < ENOUGH_RUNS)
        answer_warn(answer, "few-runs",
                    "too few runs (%zu on a side) to tell %s from noise; use runprof --repeat 10%s",
                    comparison->fewest_runs,
                    comparison->fewest_runs < 2 ? "any change" : "a small change",
                    comparison->by_rounds ? "" : " --interleave");
    if (comparison->may_be_drift || comparison->rests_on_blocks)
        answer_warn(answer, "not-interleaved",
                    "one side ran after the other, so %s; to let them take turns, make the two a "
                    "--param of one battery, with runprof --interleave",
                    comparison->may_be_drift
                        ? "a change that the machine's drift could explain is called unclear"
                        : "anything that changed on the machine in between counts as the code's");
}

/* Sets "group", "cell" and a member for each field. */
static void describe_cell(const struct cells *cells, const struct comparison_cell *cell,
                          json_t *row)
{
    json_t *labels = cell_labels(cells, cell);
    AUTO_FREE char *caption = labels_caption(labels), *name = cell_field(cell, "name"),
                   *parameters = cell_field(cell, "parameters");
    json_set_text(row, "group", cells->paired.count + cells->unpaired.count > 1 ? caption : "");
    json_object_set_new(row, "cell", labels);
    json_set_text(row, "name", name);
    json_set_text(row, "parameters", parameters);
    json_object_update_missing(row, labels);
}

/* Lists them all under "unpaired", and returns the first few in words, allocated. */
static char *list_unpaired(const struct cells *cells, struct answer *answer)
{
    enum { NAMED = 8 };
    json_t *rows = json_list(answer->document, "unpaired");
    struct buffer words = {0};
    array_each (cell, &cells->unpaired) {
        int side = cell->runs[BASE].count ? BASE : NEW;
        json_t *row = json_add_object(rows);
        json_set_text(row, "side", side == BASE ? "base" : "new");
        json_set_number(row, "runs", (double)cell->runs[side].count);
        describe_cell(cells, cell, row);
        const char *caption = json_text_at(row, "group");
        if (json_array_size(rows) <= NAMED)
            buffer_format(&words, "%s%s (only in %s)", words.length ? "; " : "",
                          *caption ? caption : "the runs without these tags",
                          side == BASE ? "BASE" : "NEW");
    }
    if (cells->unpaired.count > NAMED)
        buffer_format(&words, "; and %zu more, which --format json lists",
                      cells->unpaired.count - NAMED);
    return buffer_take(&words);
}

static struct error *add_cells(struct comparison *comparison, const struct cells *cells,
                               struct answer *answer)
{
    AUTO_FREE char *unpaired = list_unpaired(cells, answer);
    if (!cells->paired.count)
        return error_format("the two sides have no cell in common: %s", unpaired);
    json_t *fields = json_list(answer->document, "fields");
    array_each (field, &cells->fields)
        json_array_append_new(fields, json_from_text(*field));
    array_each (cell, &cells->paired) {
        warn_of_circumstances(comparison, cells, cell, answer);
        array_each (metric, &comparison->metrics) {
            json_t *row = json_add_object(answer->main->rows);
            add_row(comparison, cell, *metric, row);
            describe_cell(cells, cell, row);
        }
    }
    if (cells->unpaired.count)
        answer_warn(answer, "unpaired", "left out, with nothing alike on the other side: %s",
                    unpaired);
    warn_of_sampling(comparison, answer);
    return NULL;
}

static struct error *fill_answer(struct comparison *comparison, const struct cells *cells,
                                 struct answer *answer)
{
    const struct request *request = comparison->request;
    if (request->columns)
        text_split(request->columns, ',', &comparison->extra_fields);
    compare_table_start(&comparison->extra_fields, answer)->shown =
        request_top(request, USUAL_ROWS);
    TRY(add_cells(comparison, cells, answer));
    compare_table_finish(&cells->fields, &comparison->extra_fields, answer);
    if (comparison->by_rounds)
        answer_paragraph(answer, "The sides took turns, so a change is that of a typical round, "
                                 "which drift leaves alone.");
    return NULL;
}

struct error *compare_add(const struct request *request, struct catalog *catalog,
                          struct compared *out, struct answer *answer)
{
    entry_list *sides = out->sides;
    struct comparison comparison = {request, .smallest_percent = SMALLEST_CHANGE_PERCENT,
                                    .fewest_runs = SIZE_MAX};
    if (request->own && request->python)
        return error_format("--own cannot be combined with --python");
    TRY(aggregate_parse(request->aggregate, &comparison.aggregate));
    array_each (text, &request->tolerances)
        TRY(error_wrap(parse_percent(*text, &comparison.smallest_percent), "--tolerance"));
    AUTO_ENTRIES entry_list both = {0};
    for (int side = BASE; side < SIDES; side++) {
        TRY(history_select(catalog, request->operands.items[side], &sides[side], answer));
        array_each (entry, &sides[side])
            *array_push(&both) = *entry;
    }
    TRY(runs_check_fields(&both, request->by));
    answer_title(answer, "%s (%zu run%s) against %s (%zu)", request->operands.items[NEW],
                 sides[NEW].count, text_plural((double)sides[NEW].count),
                 request->operands.items[BASE], sides[BASE].count);
    cells_pair(sides, request->by, &out->cells);
    struct error *error = runs_metrics(&both, request, &comparison.metrics);
    if (!error)
        error = fill_answer(&comparison, &out->cells, answer);
    text_array_free(&comparison.metrics);
    text_array_free(&comparison.extra_fields);
    return error;
}

void compared_deinit(struct compared *compared)
{
    array_free(&compared->sides[BASE]);
    array_free(&compared->sides[NEW]);
    cells_free(&compared->cells);
}
