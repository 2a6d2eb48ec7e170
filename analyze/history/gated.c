#include "analyze/history/gated.h"

#include <math.h>

#include "analyze/history/blessings.h"
#include "analyze/statistics/summary.h"
#include "analyze/store/groups.h"
#include "analyze/store/metric_names.h"
#include "analyze/store/timers.h"
#include "proc/base/text.h"

/* The metrics that have a baseline. */
static void add_blessed(const json_t *blessings, const struct entry *run, struct names *out)
{
    for (size_t i = json_array_size(blessings); i-- > 0;) {
        const json_t *blessing = json_array_get(blessings, i), *values;
        const char *name;
        if (!blessing_applies(blessing, run))
            continue;
        json_object_foreach (json_object_get(blessing, "metrics"), name, values)
            names_intern(out, name);
        if (!*json_text_at(blessing, "only"))
            return;
    }
}

/* Of the baseline and the runs, the larger median. */
static double larger_median(const json_t *blessings, const entry_list *runs, const char *metric)
{
    AUTO_NUMBERS number_array baseline = {0}, values = {0};
    blessing_values(blessings_find(blessings, runs->items[0], metric), metric, &baseline);
    runs_values(runs, metric, &values);
    return fmax(numbers_median(baseline.items, baseline.count),
                numbers_median(values.items, values.count));
}

/* A metric that was blessed and is no longer reported must not pass unnoticed. A model has hundreds
 * of brief timers, though, of which a few would fail every night by chance. */
static void add_unnamed(const json_t *blessings, const entry_list *runs,
                        const struct names *blessed, text_array *out)
{
    double whole_s = known_or(larger_median(blessings, runs, "wall_s"), 0);
    array_each (name, &blessed->texts)
        if (text_after(*name, SPAN_PREFIX))
            whole_s = fmax(whole_s, larger_median(blessings, runs, *name));
    array_each (name, &blessed->texts) {
        bool is_gated = metric_find(*name) < 0 ||
                        text_in_list(*name, "wall_s cpu_s peak_memory_bytes peak_gpu_memory_bytes");
        if (text_after(*name, SPAN_PREFIX))
            is_gated = larger_median(blessings, runs, *name) >= LEADING_TIMER_SHARE * whole_s;
        bool was_chosen = *json_text_at(blessings_find(blessings, runs->items[0], *name), "only");
        if (is_gated || was_chosen)
            *array_push(out) = text_copy(*name);
    }
}

/* A baseline from before a job had GPU figures must still pass. */
static void drop_gpu_metrics(text_array *metrics)
{
    for (size_t i = metrics->count; i-- > 0;) {
        if (text_in_list(metrics->items[i], GPU_METRICS)) {
            free(metrics->items[i]);
            array_remove(metrics, i);
        }
    }
}

struct tolerances {
    double bare;
    json_t *by_name, *by_pattern;
};

static struct error *add_tolerance(char *item, const struct names *known, json_t *named,
                                   struct tolerances *out)
{
    char *equals = strrchr(item, '=');
    double percent;
    TRY(error_wrap(parse_percent(equals ? equals + 1 : item, &percent), "--tolerance"));
    if (!equals) {
        out->bare = percent;
        return NULL;
    }
    *equals = '\0';
    AUTO_TEXTS text_array names = {0};
    metric_names_expand(item, known, &names);
    bool exists = metric_names_include(known, names.items[0]);
    if (exists || !json_object_get(named, item))
        json_object_set_new_nocheck(named, item, json_boolean(exists));
    for (size_t i = 0; exists && i < names.count; i++)
        json_set_number(text_equal(names.items[i], item) ? out->by_name : out->by_pattern,
                        names.items[i], percent);
    return NULL;
}

static struct error *read_tolerances(const struct request *request, const struct names *known,
                                     json_t *named, struct tolerances *out)
{
    AUTO_TEXTS text_array items = {0};
    array_each (list, &request->tolerances)
        metric_names_split(*list, true, known, &items);
    array_each (item, &items)
        TRY(add_tolerance(*item, known, named, out));
    return NULL;
}

struct error *gated_metrics(const struct request *request, const json_t *blessings,
                            const entry_list *runs, json_t *named, json_t *out)
{
    AUTO_NAMES struct names blessed = {0}, known = {0};
    AUTO_TEXTS text_array metrics = {0};
    add_blessed(blessings, runs->items[0], &blessed);
    if (metric_names_have_timer(&blessed.texts) || metric_names_have_timer(&request->tolerances))
        TRY(timers_load(runs));
    TRY(metric_names_choose(runs, request, &blessed, &metrics));
    if (!request->metrics.count) {
        drop_gpu_metrics(&metrics);
        add_unnamed(blessings, runs, &blessed, &metrics);
    }

    metric_names_add_usual(runs, &known);
    metric_names_add_timers(runs, 0, &known);
    array_each (name, &blessed.texts)
        names_intern(&known, *name);
    AUTO_JSON json_t *by_name = json_object(), *by_pattern = json_object();
    struct tolerances tolerances = {USUAL_TOLERANCE_PERCENT, by_name, by_pattern};
    TRY(read_tolerances(request, &known, named, &tolerances));

    array_each (metric, &metrics)
        json_set_number(out, *metric, tolerances.bare);
    json_object_update(out, by_pattern);
    json_object_update(out, by_name);
    if (!json_object_size(out))
        json_set_number(out, "wall_s", tolerances.bare);
    const char *metric;
    const json_t *percent;
    json_object_foreach (out, metric, percent)
        TRY(metric_names_load(runs, metric));
    return NULL;
}
