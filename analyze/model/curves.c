#include "analyze/model/curves.h"

#include "analyze/model/gpu_use.h"
#include "proc/base/text.h"

char *series_name(const struct series_info *info)
{
    return text_format("%s%s%s", info->source, *info->source ? "." : "", info->name);
}

char *series_caption(const struct series_info *info)
{
    const char *whose = info->is_node_wide ? "Whole machine: " : "";
    if (info->is_node_wide && text_equal(info->source, GPU_SOURCE))
        whose = "With anyone's work: ";
    if (info->title && *info->title)
        return text_format("%s%s", whose, info->title);
    AUTO_FREE char *name = series_name(info);
    return text_format("%s%s%s", whose, name, info->is_counter ? " per second" : "");
}

enum unit curve_unit(const struct curve *curve)
{
    if (!curve->info.is_counter)
        return curve->info.unit;
    if (curve->info.unit == UNIT_BYTES)
        return UNIT_BYTES_PER_S;
    if (curve->info.unit == UNIT_JOULES)
        return UNIT_WATTS;
    return curve->info.unit == UNIT_SECONDS ? UNIT_NONE : UNIT_PER_S;
}

bool curve_is_known(const struct curve *curve)
{
    array_each (value, &curve->highest)
        if (!isnan(*value))
            return true;
    return false;
}

static double step_length(const struct curves *curves)
{
    return (curves->end_s - curves->start_s) / (double)curves->steps;
}

static size_t step_at(const struct curves *curves, double time_s)
{
    double step = (time_s - curves->start_s) / step_length(curves);
    return (size_t)fmin(fmax(step, 0), (double)curves->steps - 1);
}

static void add_level(const struct curves *curves, struct curve *curve, struct stretch held,
                      double value)
{
    if (!isfinite(value) || held.end_s < curves->start_s || held.start_s > curves->end_s)
        return;
    size_t last = step_at(curves, held.end_s);
    for (size_t step = step_at(curves, held.start_s); step <= last; step++) {
        curve->highest.items[step] = fmax(curve->highest.items[step], value);
        curve->lowest.items[step] = fmin(curve->lowest.items[step], value);
    }
}

/* Each step has the mean over the part of it that readings cover. */
static void add_rate(const struct curves *curves, struct curve *curve, struct stretch between,
                     double rate)
{
    double step_s = step_length(curves);
    size_t last = step_at(curves, between.end_s);
    for (size_t step = step_at(curves, between.start_s); isfinite(rate) && step <= last; step++) {
        double start_s = curves->start_s + (double)step * step_s;
        double inside_s = fmin(between.end_s, start_s + step_s) - fmax(between.start_s, start_s);
        if (!(inside_s > 0))
            continue;
        curve->covered_s.items[step] += inside_s;
        double mean = known_or(curve->highest.items[step], rate);
        mean += (rate - mean) * inside_s / curve->covered_s.items[step];
        curve->highest.items[step] = mean;
        curve->lowest.items[step] = mean;
    }
}

static void add_sample(const struct curves *curves, struct curve *curve, double time_s,
                       double value)
{
    struct stretch between = {curve->last_s, time_s};
    double length_s = time_s - curve->last_s;
    if (!curve->info.is_counter) {
        add_level(curves, curve, between, curve->last_value);
        add_level(curves, curve, (struct stretch){time_s, time_s}, value);
    } else if (length_s < SHORTEST_RATE_S) {
        return;
    } else {
        add_rate(curves, curve, between, counter_rate(curve->last_value, value, length_s));
    }
    curve->last_s = time_s;
    curve->last_value = value;
}

static void add_curve(struct curves *curves, struct series_info info)
{
    struct curve *curve = array_push(&curves->curves);
    *curve = (struct curve){.info = info, .last_s = NAN, .last_value = NAN};
    array_extend(&curve->highest, curves->steps);
    array_extend(&curve->lowest, curves->steps);
    array_extend(&curve->covered_s, curves->steps);
    metrics_set_unknown(curve->highest.items, curves->steps);
    metrics_set_unknown(curve->lowest.items, curves->steps);
}

struct reading {
    struct curves *curves;
    long *curve_of_series; /* or NO_ROW */
    int metric;
};

static void add_series_sample(void *context, size_t series, double time_s, double value)
{
    const struct reading *reading = context;
    long curve = reading->curve_of_series[series];
    if (curve != NO_ROW)
        add_sample(reading->curves, &reading->curves->curves.items[curve], time_s, value);
}

static void add_tree_row(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    const struct reading *reading = context;
    add_sample(reading->curves, reading->curves->curves.items, row[TREE_TIME].number,
               row[reading->metric].number);
}

static struct error *read_metric(const struct run *run, int metric, struct curves *out)
{
    const struct metric_info *info = &metric_table[metric];
    add_curve(out, (struct series_info){"", info->name, "", info->unit, info->help,
                                        metric < COUNTER_COUNT});
    return recording_scan(&run->recording, TABLE_TREE, COLUMN(TREE_TIME) | COLUMN(metric),
                          add_tree_row, &(struct reading){out, .metric = metric});
}

static struct error *no_such_series(const struct series_list *list, const char *name)
{
    struct names names = {0};
    AUTO_BUFFER struct buffer text = {0};
    array_each (info, &list->series) {
        AUTO_FREE char *own = series_name(info);
        names_intern(&names, own);
    }
    array_each (known, &names.texts)
        buffer_format(&text, "%s%s", text.length ? ", " : ": ", *known);
    names_deinit(&names);
    return error_format("'%s' is not a kind of chart, a sampled metric or a series of this run%s",
                        name, buffer_text(&text));
}

/* A UUID tells a reader nothing. */
static struct error *label_gpus(const struct run *run, struct series_list *list)
{
    AUTO_FREE long *gpus = NULL;
    TRY(gpu_of_each_series(run, list->series.count, &gpus));
    for (size_t i = 0; i < list->series.count; i++)
        if (gpus[i] != NO_ROW)
            list->series.items[i].instance =
                names_keep(&list->texts,
                           gpu_label(json_object_get(run->summary, "gpus"), (size_t)gpus[i]).text);
    return NULL;
}

struct error *curves_read(const struct run *run, const char *name, size_t steps, struct curves *out)
{
    struct stretch extent = run_extent(run);
    *out = (struct curves){.start_s = extent.start_s, .end_s = extent.end_s, .steps = steps};
    if (!(out->end_s > out->start_s))
        return NULL;
    int metric = name ? metric_find(name) : -1;
    if (metric >= 0 && metric < SERIES_COUNT)
        return read_metric(run, metric, out);
    TRY(series_list_read(&run->recording, &out->list));
    TRY(label_gpus(run, &out->list));
    AUTO_FREE long *curve_of_series = allocate(out->list.series.count, sizeof *curve_of_series);
    for (size_t i = 0; i < out->list.series.count; i++) {
        AUTO_FREE char *own = series_name(&out->list.series.items[i]);
        curve_of_series[i] = NO_ROW;
        if (name && !text_equal(name, own))
            continue;
        curve_of_series[i] = (long)out->curves.count;
        add_curve(out, out->list.series.items[i]);
    }
    if (name && !out->curves.count)
        return no_such_series(&out->list, name);
    return series_scan(&run->recording, &out->list, add_series_sample,
                       &(struct reading){out, curve_of_series});
}

void curves_deinit(struct curves *curves)
{
    array_each (curve, &curves->curves) {
        array_free(&curve->highest);
        array_free(&curve->lowest);
        array_free(&curve->covered_s);
    }
    array_free(&curves->curves);
    series_list_deinit(&curves->list);
}
