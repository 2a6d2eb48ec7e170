#include <math.h>

#include "analyze/chart/charts.h"
#include "analyze/figure/letters.h"
#include "analyze/history/blessings.h"
#include "analyze/history/trend.h"
#include "proc/base/clock.h"
#include "proc/base/text.h"

static double place_of(const struct chart *chart, const struct history *history, size_t index)
{
    return chart->x.kind == AXIS_DATES ? history->runs.items[index]->started_s : (double)index + 1;
}

/* An outlier must not flatten the rest, so it is drawn at the edge, as a triangle. */
static void draw_run(struct chart *chart, const struct history *history, size_t index, bool outlier)
{
    const struct entry *entry = history->runs.items[index];
    double value = exp(history->logarithms.items[index]),
           x = chart_x(chart, place_of(chart, history, index)), y = chart_y(chart, value);
    AUTO_FREE char *tooltip =
        text_format("%s%s, %s, run %.8s%s%.8s", outlier ? "outlier: " : "",
                    human(chart->y.unit, value).text, clock_local(entry->started_s).text, entry->id,
                    *entry->commit ? ", commit " : "", entry->commit);
    double base = y + (value < chart->y.low ? -9 : 9);
    if (outlier)
        figure_path(chart->figure, "outlier c3", tooltip,
                    &(point_array){(struct point[]){{x, y}, {x + 5, base}, {x - 5, base}}, 3});
    else
        figure_circle(chart->figure, "dot c0", tooltip, (struct point){x, y}, 3);
}

static void draw_note(struct chart *chart, double x, double y, const char *text)
{
    bool leftwards = x + letters_width(text, "note") > chart->right;
    figure_text(chart->figure, leftwards ? "note end" : "note", text,
                (struct point){x + (leftwards ? -5 : 5), y}, INFINITY);
}

static void draw_rule(struct chart *chart, double x, double y, const char *class, const char *text,
                      const char *tooltip)
{
    figure_line(chart->figure, class, tooltip, (struct point){x, chart->top},
                (struct point){x, chart->bottom});
    draw_note(chart, x, y, text);
}

static size_t index_of(const struct history *history, const json_t *event, const char *key)
{
    size_t index = 0;
    while (!text_equal(history->runs.items[index]->id, json_text_at(event, key)))
        index++;
    return index;
}

/* Its commits are written as git takes a range. */
static struct short_text step_label(const json_t *step)
{
    double percent = json_number_at(step, "change_percent"),
           runs = json_number_at(step, "range_runs");
    const char *old = json_text_at(step, "old_commit"), *new = json_text_at(step, "new_commit");
    if (runs == 1)
        return short_text_format(
            "%+.1f%% at %.8s", percent,
            json_text_at(step, *json_text_at(step, "commit") ? "commit" : "id"));
    if (*old && *new && !text_equal(old, new))
        return short_text_format("%+.1f%% in %.8s..%.8s", percent, old, new);
    return short_text_format("%+.1f%% within %.0f runs", percent, runs);
}

/* From the last run that is surely before the step to the first that is surely after it. */
static void draw_ranges(struct chart *chart, const struct history *history)
{
    array_each (part, &history->segments.parts) {
        if (!part->is_step)
            continue;
        double from = chart_x(chart, place_of(chart, history, part->earliest - 1)),
               to = chart_x(chart, place_of(chart, history, part->latest));
        AUTO_FREE char *tooltip = text_format(
            "the step lies after run %.8s, and no later than run %.8s",
            history->runs.items[part->earliest - 1]->id, history->runs.items[part->latest]->id);
        figure_box(chart->figure, "range faint c4", tooltip, (struct point){from, chart->top},
                   to - from, chart->bottom - chart->top);
    }
}

static void draw_events(struct chart *chart, const struct history *history, const char *metric)
{
    AUTO_JSON json_t *events = json_array();
    history_add_events(history, metric, events);
    size_t i, steps = 0;
    const json_t *event;
    json_array_foreach (events, i, event) {
        double x = chart_x(chart, place_of(chart, history, index_of(history, event, "id"))),
               y = chart->top + 12 + 14 * (double)(i % 4);
        if (text_equal(json_text_at(event, "kind"), "step")) {
            struct short_text label = step_label(event);
            draw_rule(chart, x, y, "rule step", label.text, label.text);
            steps++;
        } else {
            draw_note(chart, x, y, short_text_format("drift %s", json_text_at(event, "rate")).text);
        }
    }
    if (steps)
        figure_caption(chart->figure, "tick", "A step lies somewhere in its shaded range.");
}

static void draw_blessings(struct chart *chart, const struct history *history, const char *metric,
                           const json_t *blessings)
{
    size_t i;
    const json_t *blessing;
    json_array_foreach (blessings, i, blessing) {
        const json_t *ids = json_object_get(blessing, "runs");
        AUTO_FREE char *tooltip = text_format("blessed %.10s %s", json_text_at(blessing, "date"),
                                              json_text_at(blessing, "reason"));
        if (!json_object_get(json_object_get(blessing, "metrics"), metric))
            continue;
        /* Where repeats are drawn as one, their first run stands for them. */
        const char *marked =
            json_as_text(json_array_get(ids, history->repeats ? 0 : json_array_size(ids) - 1));
        for (size_t index = 0; index < history->runs.count; index++)
            if (text_equal(history->runs.items[index]->id, marked))
                draw_rule(chart, chart_x(chart, place_of(chart, history, index)), chart->bottom - 6,
                          "blessed", "blessed", tooltip);
    }
}

struct figure *chart_history(const entry_list *runs, const char *metric, const char *caption,
                             const json_t *blessings)
{
    struct chart chart = {0};
    AUTO_HISTORY struct history history;
    history_fit(runs, metric, &history);
    const double *values = history.logarithms.items;
    size_t count = history.runs.count;
    double low = NAN, high = NAN;
    array_each (part, &history.segments.parts) {
        for (size_t i = part->first; i < part->first + part->count; i++) {
            double value = segments_is_outlier(&history.segments, part, values, i)
                               ? segment_at(part, i)
                               : values[i];
            low = fmin(low, value);
            high = fmax(high, value);
        }
    }
    double first_s = count ? history.runs.items[0]->started_s : 0,
           length_s = count ? (*array_last(&history.runs))->started_s - first_s : 0;
    chart.x = length_s > 2 * DAY_S
                  ? (struct axis){"date of the run", UNIT_NONE, first_s - length_s / 50,
                                  first_s + length_s * 1.02, AXIS_DATES}
                  : (struct axis){"run, in order", UNIT_NONE, 0, (double)count + 1};
    chart.y = metric_axis(metric, exp(low - 0.15 * (high - low) - 0.01),
                          exp(high + 0.25 * (high - low) + 0.01));
    struct short_text unit = axis_unit_words(&chart.y);
    AUTO_FREE char *title =
        text_format("History of %s%s%s%s%s", metric_words(metric), *unit.text ? ", in " : "",
                    unit.text, *caption ? ": " : "", caption);
    chart_begin(&chart, title, NULL);
    draw_ranges(&chart, &history);
    draw_blessings(&chart, &history, metric, blessings);
    array_each (part, &history.segments.parts) {
        AUTO_POINTS point_array points = {0};
        for (size_t i = part->first; i < part->first + part->count; i++) {
            draw_run(&chart, &history, i, segments_is_outlier(&history.segments, part, values, i));
            *array_push(&points) =
                chart_point(&chart, place_of(&chart, &history, i), exp(segment_at(part, i)));
        }
        figure_path(chart.figure, "line fit c1", NULL, &points);
    }
    draw_events(&chart, &history, metric);
    return chart.figure;
}
