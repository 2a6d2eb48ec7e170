#include "analyze/page/time_data.h"

#include <math.h>

#include "analyze/model/curves.h"
#include "analyze/model/role_memory.h"
#include "analyze/model/role_series.h"
#include "analyze/model/thread_series.h"
#include "analyze/page/lane_data.h"
#include "analyze/page/step_data.h"
#include "proc/base/text.h"
#include "writer/gpu_info.h"
#include "writer/summary/summary.h"

enum {
    MOST_STEPS = 4000,
    MOST_SERIES_STEPS = 1000,
    MOST_ROLES = 100,
    MOST_ROLE_VALUES = 128000,
    MOST_THREAD_SERIES = 200,
    MOST_THREAD_VALUES = 48000
};
#define FINEST_STEP_S 0.005
/* It must hold several stack samples, or a thread would seem to use either a core or nothing. */
#define FINEST_THREAD_STEP_S 0.1

/* Cuts a caption of the form "CHART / LINE" short, and returns the line's name. */
static const char *split_caption(char *caption, const char *instance)
{
    char *slash = *instance ? NULL : strstr(caption, " / ");
    if (!slash)
        return instance;
    *slash = '\0';
    return slash + strlen(" / ");
}

/* They are read against the CPU's chart, but were declared last. */
static void move_gpus_first(struct curves *curves)
{
    struct curve *all = curves->curves.items;
    for (size_t i = 0, moved = 0; i < curves->curves.count; i++) {
        struct curve curve = all[i];
        if (!text_equal(curve.info.source, GPU_SOURCE))
            continue;
        memmove(all + moved + 1, all + moved, (i - moved) * sizeof *all);
        all[moved++] = curve;
    }
}

/* A chart for each caption, with a line for each instance. */
static struct error *add_series(json_t *time, const struct run *run, size_t steps)
{
    static const char *const units[] = {
        [UNIT_NONE] = "plain",      [UNIT_COUNT] = "plain",      [UNIT_SECONDS] = "seconds",
        [UNIT_BYTES] = "bytes",     [UNIT_BYTES_PER_S] = "rate", [UNIT_PER_S] = "frequency",
        [UNIT_PERCENT] = "percent", [UNIT_SHARE] = "share",      [UNIT_JOULES] = "joules",
        [UNIT_WATTS] = "watts"};
    AUTO_CURVES struct curves curves;
    TRY(curves_read(run, NULL, steps < MOST_SERIES_STEPS ? steps : MOST_SERIES_STEPS, &curves));
    move_gpus_first(&curves);
    json_t *charts = json_list(time, "series");
    struct names captions = {0};
    array_each (curve, &curves.curves) {
        /* The rate of an energy is the chart of power again. */
        if (!curve_is_known(curve) || curve->info.unit == UNIT_JOULES)
            continue;
        AUTO_FREE char *caption = series_caption(&curve->info);
        const char *name = split_caption(caption, curve->info.instance);
        size_t index = names_intern(&captions, caption);
        if (index == json_array_size(charts)) {
            json_t *chart = json_add_object(charts);
            size_t unit = curve_unit(curve);
            json_set_text(chart, "caption", caption);
            json_set_text(chart, "help", curve->info.help);
            json_set_text(chart, "kind", unit < COUNT_OF(units) ? units[unit] : "plain");
            json_object_set_new(chart, "nodeWide", json_boolean(curve->info.is_node_wide));
        }
        json_t *line = json_add_object(json_list(json_array_get(charts, index), "lines"));
        json_set_text(line, "instance", name);
        step_data_set(line, "highest", &curve->highest, 0);
        if (!curve->info.is_counter)
            step_data_set(line, "lowest", &curve->lowest, 0);
    }
    names_deinit(&captions);
    return NULL;
}

static struct error *add_roles(json_t *time, struct run *run, size_t steps)
{
    AUTO_ROLE_SERIES role_series_list roles;
    TRY(role_series_read(run, MOST_ROLES, steps, MOST_ROLE_VALUES, &roles));
    json_t *list = json_list(time, "roles");
    array_each (series, &roles) {
        json_t *role = json_add_object(list);
        json_set_text(role, "role", series->role);
        json_set_number(role, "cpu", series->cpu_s);
        json_set_number(role, "peakMemory", series->peak_memory_bytes);
        step_data_set(role, "cores", &series->rates[ROLE_CORES], CORES_RESOLUTION);
        step_data_set(role, "read", &series->rates[ROLE_READ], 1);
        step_data_set(role, "written", &series->rates[ROLE_WRITTEN], 1);
        step_data_set(role, "memory", &series->memory_bytes, 1);
    }
    return NULL;
}

static struct error *add_threads(json_t *time, struct run *run, size_t steps)
{
    steps = (size_t)fmin((double)steps, floor(run->wall_s / FINEST_THREAD_STEP_S) + 1);
    AUTO_THREAD_SERIES thread_series_list threads;
    TRY(thread_series_read(run, MOST_THREAD_SERIES, steps, MOST_THREAD_VALUES, &threads));
    json_t *list = json_list(time, "threads");
    array_each (series, &threads) {
        json_t *thread = json_add_object(list);
        json_set_text(thread, "role", series->role);
        json_set_text(thread, "thread", series->kind);
        json_set_number(thread, "cpu", series->cpu_s);
        json_object_set_new(thread, "fromStacks", json_boolean(series->is_from_stacks));
        step_data_set(thread, "cores", &series->cores, CORES_RESOLUTION);
    }
    return NULL;
}

struct error *page_add_time(struct page *page, struct run *run)
{
    AUTO_TIMELINE struct timeline timeline;
    AUTO_ROLE_MEMORY struct role_memory memory = {0};
    TRY(timeline_read(run, (size_t)fmin(fmax(run->wall_s / FINEST_STEP_S, 1), MOST_STEPS),
                      &timeline));
    bool too_brief = run->wall_s < 0.05 && !(summary_metric(run->summary, METRIC_PEAK_RSS_SUM) > 0);
    if (isnan(timeline.cores.items[0]) || too_brief) {
        html_element(&page->body, "p class=\"quiet\"", "This run has no samples over time.");
        return NULL;
    }
    TRY(role_memory_read(run, &timeline, &memory));
    json_t *time = json_section(page->data, "time");
    json_set_number(time, "length", timeline.end_s);
    step_data_set(time, "cores", &timeline.cores, CORES_RESOLUTION);
    step_data_set(time, "peakCores", &timeline.peak_cores, CORES_RESOLUTION);
    step_data_set(time, "memory", &timeline.memory_bytes, 1);
    step_data_set(time, "read", &timeline.read_bytes_per_s, 1);
    step_data_set(time, "written", &timeline.write_bytes_per_s, 1);
    step_data_set(time, "peakTraffic", &timeline.peak_bytes_per_s, 1);
    json_set_number(time, "sampleGap", timeline.end_s / (double)timeline.samples);
    json_set_number(time, "cpu", summary_metric(run->summary, METRIC_CPU));
    json_set_number(time, "peakTime", summary_number(run->summary, "peak", "time_s"));
    json_set_number(time, "peakMemory", summary_metric(run->summary, METRIC_PEAK_MEMORY));
    json_t *layers = json_list(time, "layers");
    for (size_t i = 0; i < memory.count; i++) {
        json_t *layer = json_add_object(layers);
        json_set_text(layer, "role", memory.roles[i]);
        json_object_set_new(layer, "isRole",
                            json_boolean(i + 1 < memory.count || !memory.has_others));
        step_data_set(layer, "bytes", &memory.bytes[i], 1);
    }
    TRY(add_series(time, run, timeline.cores.count));
    TRY(add_roles(time, run, timeline.cores.count));
    TRY(add_threads(time, run, timeline.cores.count));
    return lane_data_add(time, run, timeline.cores.count);
}
