#include "writer/reduce/summarizer.h"

#include <math.h>

#include "proc/base/text.h"
#include "writer/parse/timers.h"
#include "writer/reduce/ending.h"
#include "writer/reduce/gpu_waits.h"
#include "writer/reduce/own_code.h"
#include "writer/reduce/own_places.h"
#include "writer/reduce/traffic_totals.h"
#include "writer/reduce/views.h"
#include "writer/stack_sample.h"

enum { LEADERS = 5, SOFTWARE_LIMIT = 64 };

void summarizer_init(struct summarizer *summarizer, json_t *description)
{
    *summarizer = (struct summarizer){.description = json_incref(description),
                                      .peak_time_s = NAN,
                                      .own_metrics = json_object(),
                                      .warnings = json_array(),
                                      .timers = json_array(),
                                      .software = json_array()};
    schema_blank_row(TABLE_TREE, summarizer->last);
    metrics_set_unknown(summarizer->peaks, SERIES_COUNT);
    metrics_set_unknown(summarizer->facts, FACT_COUNT);
    limits_init(&summarizer->limits);
    cgroup_figures_init(&summarizer->cgroup);
    phases_init(&summarizer->phases, summary_idle_below_percent(description));
}

void summarizer_deinit(struct summarizer *summarizer)
{
    phases_deinit(&summarizer->phases);
    limits_deinit(&summarizer->limits);
    usage_deinit(&summarizer->usage);
    gpus_deinit(&summarizer->gpus);
    profile_deinit(&summarizer->profile);
    peak_holders_deinit(&summarizer->holders);
    array_free(&summarizer->cpu_s);
    array_free(&summarizer->wait_s);
    text_array_free(&summarizer->labels);
    json_decref(summarizer->description);
    json_decref(summarizer->own_metrics);
    json_decref(summarizer->warnings);
    json_decref(summarizer->timers);
    json_decref(summarizer->software);
}

static void add_tree(struct summarizer *summarizer, const union cell *row)
{
    if (row[METRIC_MEMORY].number > known_or(summarizer->peaks[METRIC_MEMORY], 0)) {
        summarizer->peak_time_s = row[TREE_TIME].number;
        summarizer->peak_inferred = row[METRIC_SPIKE].number > 0;
    }
    /* A tree that was only ever seen empty had a peak all the same: an unknown one. */
    for (int i = COUNTER_COUNT; i < SERIES_COUNT; i++)
        if (row[i].number > 0)
            summarizer->peaks[i] = fmax(summarizer->peaks[i], row[i].number);
    memcpy(summarizer->last, row, sizeof summarizer->last);
    phases_add(&summarizer->phases, TABLE_TREE, row);
    growth_add(&summarizer->growth, TABLE_TREE, row);
}

static void add_stack_sample(struct summarizer *summarizer, const union cell *row)
{
    struct stack_sample sample;
    if (!stack_sample_from_row(row, summarizer->profile.stacks.count, &sample))
        return;
    summarizer->stack_samples++;
    summarizer->activity_s[sample.activity] += sample.seconds;
    if (sample.activity == ACTIVITY_CPU || activity_is_wait(sample.activity)) {
        number_array *seconds =
            sample.activity == ACTIVITY_CPU ? &summarizer->cpu_s : &summarizer->wait_s;
        array_extend(seconds, (size_t)sample.stack + 1);
        seconds->items[sample.stack] += sample.seconds;
    }
}

static void add_value(struct summarizer *summarizer, const union cell *row)
{
    long label = row_number(row[VALUE_LABEL], summarizer->labels.count);
    if (label != NO_ROW && metric_find(summarizer->labels.items[label]) < 0)
        json_set_number(summarizer->own_metrics, summarizer->labels.items[label],
                        row[VALUE_NUMBER].number);
}

static void add_fact(struct summarizer *summarizer, const union cell *row)
{
    int fact = fact_find(row[FACT_NAME].text);
    if (fact >= 0)
        summarizer->facts[fact] = row[FACT_VALUE].number;
}

static void add_warning(struct summarizer *summarizer, const union cell *row)
{
    json_t *warning = json_add_object(summarizer->warnings);
    json_set_text(warning, "code", row[WARNING_CODE].text);
    json_set_text(warning, "message", row[WARNING_MESSAGE].text);
}

static void add_timer(struct summarizer *summarizer, const union cell *row)
{
    const struct timer_figures figures = {row[TIMER_COUNT].number,   row[TIMER_RANKS].number,
                                          row[TIMER_MIN].number,     row[TIMER_MIN_RANK].number,
                                          row[TIMER_MEAN].number,    row[TIMER_MAX].number,
                                          row[TIMER_MAX_RANK].number};
    json_array_append_new(summarizer->timers, timer_to_json(row[TIMER_LABEL].text, &figures));
}

/* An interpreter has a row for each script that it ran, and is listed once. */
static void add_software(struct summarizer *summarizer, const union cell *row)
{
    AUTO_JSON json_t *entry = json_object();
    for (size_t i = 0; i < SOFTWARE_COLUMNS; i++) {
        struct column column = schema_column(TABLE_SOFTWARE, i);
        if (column.type == COLUMN_TEXT)
            json_set_text(entry, column.name, *row[i].text ? row[i].text : NULL);
        else if (i == SOFTWARE_IN_CONTAINER)
            json_object_set_new(entry, column.name, json_boolean(row[i].number == 1));
        else
            json_set_number(entry, column.name, row[i].number);
    }
    size_t i;
    const json_t *known;
    json_array_foreach (summarizer->software, i, known)
        if (json_equal(known, entry))
            return;
    if (json_array_size(summarizer->software) < SOFTWARE_LIMIT)
        json_array_append(summarizer->software, entry);
}

void summarizer_add(void *context, enum table_id table, const union cell *row)
{
    struct summarizer *summarizer = context;
    limits_add(&summarizer->limits, &summarizer->usage, table, row);
    cgroup_figures_add(&summarizer->cgroup, table, row);
    gpus_add(&summarizer->gpus, &summarizer->usage, table, row);
    if (table == TABLE_HEAP_SAMPLES || table == TABLE_PROCESS_SAMPLES)
        peak_holders_add(&summarizer->holders, &summarizer->profile, summarizer->peak_time_s, table,
                         row);
    switch (table) {
    case TABLE_TREE:
        add_tree(summarizer, row);
        break;
    case TABLE_PROCESSES:
    case TABLE_PROCESS_SAMPLES:
        usage_add(&summarizer->usage, table, row);
        break;
    case TABLE_FRAMES:
    case TABLE_STACKS:
    case TABLE_SOURCE_LINES:
    case TABLE_METHODS:
        profile_add(&summarizer->profile, table, row);
        break;
    case TABLE_STACK_SAMPLES:
        add_stack_sample(summarizer, row);
        break;
    case TABLE_LABELS:
        *array_push(&summarizer->labels) = text_copy(row[LABEL_NAME].text);
        break;
    case TABLE_VALUES:
        add_value(summarizer, row);
        break;
    case TABLE_FACTS:
        add_fact(summarizer, row);
        break;
    case TABLE_WARNINGS:
        add_warning(summarizer, row);
        break;
    case TABLE_TIMERS:
        add_timer(summarizer, row);
        break;
    case TABLE_SOFTWARE:
        add_software(summarizer, row);
        break;
    default:
        break;
    }
}

static void set_metrics(const struct summarizer *summarizer, json_t *summary)
{
    const union cell *last = summarizer->last;
    double wall_s = last[TREE_TIME].number;
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        if (metric < COUNTER_COUNT)
            summary_set_metric(summary, metric, last[metric].number);
        else if (metric_table[metric].peak_of)
            summary_set_metric(summary, metric, summarizer->peaks[metric_table[metric].peak_of]);
    }
    struct idle_figures idle = phases_idle_figures_so_far(&summarizer->phases);
    double efficiency =
        last[METRIC_CPU].number / (wall_s * summary_number(summary, "allocation", "cores"));
    summary_set_metric(summary, METRIC_WALL, wall_s);
    summary_set_metric(summary, METRIC_PROCESSES,
                       summarizer->usage.processes ? (double)summarizer->usage.processes : NAN);
    if (json_object_get(summary, "attached_pid"))
        idle.startup_s = NAN;
    summary_set_idle(summary, &idle);
    if (isnan(idle.share) && idle.share_at_most > 0)
        summary_warn(
            summary, "idle-unknown", "the job used little CPU for %s of the run, but %s",
            human_share(idle.share_at_most).text,
            idle.may_use_gpu
                ? "its use of a GPU is unknown; it may have been at work there"
                : "it woke often and held a Unix socket, whose traffic the kernel does not "
                  "count; it may have been streaming");
    summary_set_metric(
        summary, METRIC_MEMORY_GROWTH,
        growth_find(&summarizer->growth, summary_metric(summary, METRIC_STARTUP)).bytes_per_s);
    summary_set_metric(summary, METRIC_CPU_EFFICIENCY, efficiency > 1 ? 1 : efficiency);
    summary_set_metric(summary, METRIC_IO_WAIT, last[TREE_IO_WAIT].number);
    summary_set_metric(summary, METRIC_WALL_EXCLUDING_IO, wall_s - last[TREE_IO_WAIT].number);
}

static void set_roles(const struct usage *usage, json_t *summary)
{
    json_t *roles = json_array();
    size_t count = usage->groups.count;
    AUTO_FREE struct usage_group *groups = usage_sorted_groups(usage);
    double unseen_s = 0;
    for (size_t i = 0; i < count; i++)
        unseen_s += groups[i].unseen_cpu_s;
    for (size_t i = 0; i < count && i < LEADERS; i++) {
        json_t *role = json_add_object(roles);
        json_set_text(role, "role", groups[i].role);
        json_set_number(role, "count", groups[i].count);
        json_set_number(role, "cpu_s", groups[i].counters[METRIC_CPU]);
    }
    json_object_set_new(summary, "roles", roles);
    json_set_number(summary, "unseen_cpu_s", unseen_s);
}

static void set_leaders(const struct profile *profile, const number_array *cpu_s,
                        const struct ranking_rules *rules, json_t *list)
{
    ranking ranks = {0};
    profile_rank(profile, cpu_s, rules, &ranks);
    for (size_t i = 0; i < ranks.count && i < LEADERS && ranks.items[i].self_s > 0; i++) {
        if (rules->python_only && ranks.items[i].frame->kind != FRAME_PYTHON)
            continue;
        json_t *entry = json_add_object(list);
        place_set_names(entry, ranks.items[i].frame);
        json_set_text(entry, "module", ranks.items[i].frame->module);
        if (rules->key == RANK_LINE)
            json_set_number(entry, "line", ranks.items[i].frame->line);
        json_set_number(entry, "self_s", ranks.items[i].self_s);
    }
    array_free(&ranks);
}

/* Fills `computing_s`, by stack. Returns the rest of the CPU time. */
static double split_gpu_spinning(const struct summarizer *summarizer, number_array *computing_s)
{
    AUTO_FREE bool *awaits_gpu = stacks_awaiting_gpu(&summarizer->profile);
    double spinning_s = 0;
    array_extend(computing_s, summarizer->cpu_s.count);
    for (size_t stack = 0; stack < computing_s->count; stack++)
        *(awaits_gpu[stack] ? &spinning_s : &computing_s->items[stack]) +=
            summarizer->cpu_s.items[stack];
    return spinning_s;
}

static void set_hot(const struct summarizer *summarizer, json_t *summary)
{
    const struct profile *profile = &summarizer->profile;
    own_code_mark(profile, summary, NULL);
    AUTO_NUMBERS number_array computing_s = {0};
    double gpu_spin_s = split_gpu_spinning(summarizer, &computing_s);
    places_set_leaders(profile, &computing_s, summary);
    struct profile folded = view_folded(profile);
    set_leaders(&folded, &computing_s, &(struct ranking_rules){RANK_FUNCTION},
                json_list(summary, "hot"));
    set_leaders(&folded, &computing_s, &(struct ranking_rules){RANK_LINE, .python_only = true},
                json_list(summary, "hot_python"));
    profile_deinit(&folded);
    json_t *stacks = json_section(summary, "stacks");
    json_set_number(stacks, "covered_cpu_s", summarizer->activity_s[ACTIVITY_CPU]);
    json_set_number(stacks, "uncovered_cpu_s", summarizer->activity_s[ACTIVITY_UNCOVERED]);
    if (gpu_spin_s > 0)
        json_set_number(stacks, "gpu_spin_s", gpu_spin_s);
    json_set_number(stacks, "rows", summarizer->stack_samples);
}

static void set_holders(const struct summarizer *summarizer, json_t *summary)
{
    AUTO_NUMBERS number_array bytes = {0};
    peak_holders_by_stack(&summarizer->holders, summarizer->peak_time_s,
                          summary_metric(summary, METRIC_PEAK_MEMORY), &bytes);
    peak_holders_set_leaders(&summarizer->profile, &bytes, summary);
}

static void set_timers(const struct summarizer *summarizer, json_t *summary)
{
    json_object_set_new(summary, "timers", json_deep_copy(summarizer->timers));
    /* A --metric of that name has the direction that the user gave it. */
    if (json_object_get(summarizer->own_metrics, THROUGHPUT) &&
        !json_object_get(json_object_get(summarizer->description, "metrics"), THROUGHPUT))
        json_set_text(json_section(summary, "better"), THROUGHPUT, "higher");
}

json_t *summarizer_summary(const struct summarizer *summarizer, enum summary_detail detail)
{
    json_t *summary = json_deep_copy(summarizer->description);
    if (!summary)
        allocate_fail();
    set_metrics(summarizer, summary);
    json_object_update(json_section(summary, "metrics"), summarizer->own_metrics);
    if (json_array_size(summarizer->timers))
        set_timers(summarizer, summary);
    if (json_array_size(summarizer->software))
        json_object_set_new(summary, "software", json_deep_copy(summarizer->software));
    json_t *peak = json_section(summary, "peak");
    json_set_number(peak, "time_s", summarizer->peak_time_s);
    json_object_set_new(peak, "inferred", json_boolean(summarizer->peak_inferred));
    AUTO_JSON json_t *warnings = json_deep_copy(summarizer->warnings);
    json_array_extend(json_list(summary, "warnings"), warnings);
    ending_apply(summarizer->facts, summary);
    traffic_totals_apply(summarizer->facts, summary);
    limits_apply(&summarizer->limits, summarizer->facts, summary);
    cgroup_figures_apply(&summarizer->cgroup, summarizer->facts, summary);
    gpus_apply(&summarizer->gpus, summarizer->facts, summary);
    if (detail == SUMMARY_FULL)
        set_roles(&summarizer->usage, summary);
    if (detail == SUMMARY_FULL && json_object_get(summary, "stacks"))
        set_hot(summarizer, summary);
    if (detail == SUMMARY_FULL && summarizer->holders.has_rows)
        set_holders(summarizer, summary);
    return summary;
}
