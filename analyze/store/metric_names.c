#include "analyze/store/metric_names.h"

#include <fnmatch.h>
#include <math.h>

#include "analyze/cluster/io_wait.h"
#include "analyze/cluster/job_gpus.h"
#include "analyze/store/timers.h"
#include "proc/base/text.h"

bool metric_names_have_timer(const text_array *lists)
{
    array_each (list, lists)
        if (strstr(*list, SPAN_PREFIX))
            return true;
    return false;
}

static int longest_first(const void *a, const void *b)
{
    const struct timer *left = a, *right = b;
    int order = COMPARE(right->figures.max_s, left->figures.max_s);
    return order ? order : strcmp(left->label, right->label);
}

void metric_names_add_timers(const entry_list *runs, double share, struct names *out)
{
    struct timer_merger merger = {0};
    double whole_s = 0;
    array_each (entry, runs) {
        timer_merger_add(&merger, &(*entry)->timers);
        whole_s = fmax(whole_s, (*entry)->metrics[METRIC_WALL]);
    }
    AUTO_TIMERS timer_list timers = timer_merger_take(&merger);
    array_sort(&timers, longest_first);
    array_each (timer, &timers) {
        whole_s = fmax(whole_s, timer->figures.max_s);
        AUTO_FREE char *name = text_format(SPAN_PREFIX "%s", timer->label);
        if (timer->figures.max_s >= share * whole_s)
            names_intern(out, name);
    }
}

static bool is_known(const char *name, const struct names *known)
{
    size_t index;
    return names_find(known, name, &index);
}

/* A timer's item reaches as far as it names one. Any other ends at the first comma. */
static size_t item_length(const char *list, bool have_values, const struct names *known)
{
    size_t best = strcspn(list, ","), length = best;
    while (text_after(list, SPAN_PREFIX) && list[length]) {
        length += 1 + strcspn(list + length + 1, ",");
        AUTO_FREE char *name = text_slice(list, length);
        char *equals = have_values ? strrchr(name, '=') : NULL;
        if (equals && !strchr(equals, ','))
            *equals = '\0';
        if (is_known(name, known))
            best = length;
    }
    return best;
}

void metric_names_split(const char *list, bool have_values, const struct names *known,
                        text_array *out)
{
    do {
        size_t length = item_length(list, have_values, known);
        *array_push(out) = text_slice(list, length);
        list += length;
    } while (*list++);
}

void metric_names_expand(const char *name, const struct names *known, text_array *out)
{
    size_t before = out->count;
    if (text_after(name, SPAN_PREFIX) && !is_known(name, known))
        array_each (candidate, &known->texts)
            if (fnmatch(name, *candidate, 0) == 0)
                *array_push(out) = text_copy(*candidate);
    if (out->count == before)
        *array_push(out) = text_copy(name);
}

struct error *metric_names_unknown(const char *option, const char *name)
{
    if (text_after(name, SPAN_PREFIX))
        return error_format("%s: these runs have no span '%s' (see: runprof-analyze spans)", option,
                            name + strlen(SPAN_PREFIX));
    return error_format("%s: these runs have no metric '%s' (see: runprof-analyze metrics; a span "
                        "is " SPAN_PREFIX "LABEL)",
                        option, name);
}

bool metric_names_include(const struct names *known, const char *name)
{
    int metric = metric_find(name);
    return is_known(name, known) || (metric >= 0 && metric_in_summary(metric));
}

struct error *metric_names_load(const entry_list *runs, const char *metric)
{
    if (text_in_list(metric, "io_wait_s wall_excluding_io_s"))
        return job_io_wait_load(runs);
    if (text_in_list(metric, GPU_METRICS))
        return job_gpus_load(runs);
    return text_after(metric, SPAN_PREFIX) ? timers_load(runs) : NULL;
}

void metric_names_add_usual(const entry_list *runs, struct names *out)
{
    static const enum metric usual[] = {METRIC_WALL,
                                        METRIC_CPU,
                                        METRIC_PEAK_MEMORY,
                                        METRIC_PEAK_GPU_MEMORY,
                                        METRIC_GPU_UTILIZATION,
                                        METRIC_GPU_ENERGY};
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        size_t run = 0;
        while (run < runs->count && isnan(runs->items[run]->metrics[usual[i]]))
            run++;
        if (run < runs->count)
            names_intern(out, metric_table[usual[i]].name);
    }
    array_each (entry, runs)
        array_each (own, &(*entry)->own_metrics)
            names_intern(out, own->name);
}

static struct error *add_asked(const text_array *lists, const struct names *known,
                               struct names *out)
{
    AUTO_TEXTS text_array items = {0}, names = {0};
    array_each (list, lists)
        metric_names_split(*list, false, known, &items);
    array_each (item, &items)
        metric_names_expand(*item, known, &names);
    array_each (name, &names) {
        if (!metric_names_include(known, *name))
            return metric_names_unknown("--metric", *name);
        names_intern(out, *name);
    }
    return NULL;
}

struct error *metric_names_choose(const entry_list *runs, const struct request *request,
                                  const struct names *others, text_array *out)
{
    AUTO_NAMES struct names known = {0}, asked = {0};
    bool is_asked = request->metrics.count > 0;
    if (!is_asked)
        TRY(job_gpus_load(runs));
    metric_names_add_usual(runs, &known);
    if (is_asked ? metric_names_have_timer(&request->metrics) : !known.texts.count) {
        TRY(timers_load(runs));
        metric_names_add_timers(runs, is_asked ? 0 : LEADING_TIMER_SHARE, &known);
    }
    for (size_t i = 0; is_asked && others && i < others->texts.count; i++)
        names_intern(&known, others->texts.items[i]);
    TRY(add_asked(&request->metrics, &known, &asked));
    array_each (name, &asked.texts)
        TRY(metric_names_load(runs, *name));
    const struct names *chosen = is_asked ? &asked : &known;
    array_each (name, &chosen->texts)
        *array_push(out) = text_copy(*name);
    return NULL;
}
