#include "writer/reduce/summarizer.h"

#include <math.h>

#include "proc/base/text.h"

enum { LEADERS = 5 };

void summarizer_init(struct summarizer *summarizer, double idle_below_percent)
{
    *summarizer = (struct summarizer){.peak_time_s = NAN};
    schema_blank_row(TABLE_TREE, summarizer->last);
    metrics_set_unknown(summarizer->peaks, SERIES_COUNT);
    phases_init(&summarizer->phases, idle_below_percent);
}

void summarizer_deinit(struct summarizer *summarizer)
{
    phases_deinit(&summarizer->phases);
    usage_deinit(&summarizer->usage);
    profile_deinit(&summarizer->profile);
    array_free(&summarizer->cpu_s);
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
    long stack = row_number(row[STACK_SAMPLE_STACK], summarizer->profile.stacks.count);
    long activity = row_number(row[STACK_SAMPLE_ACTIVITY], ACTIVITY_COUNT);
    if (stack == NO_ROW || activity == NO_ROW)
        return;
    summarizer->activity_s[activity] += row[STACK_SAMPLE_SECONDS].number;
    if (activity == ACTIVITY_CPU) {
        array_extend(&summarizer->cpu_s, (size_t)stack + 1);
        summarizer->cpu_s.items[stack] += row[STACK_SAMPLE_SECONDS].number;
    }
}

void summarizer_add(void *context, enum table_id table, const union cell *row)
{
    struct summarizer *summarizer = context;
    if (table == TABLE_TREE)
        add_tree(summarizer, row);
    else if (table == TABLE_STACK_SAMPLES)
        add_stack_sample(summarizer, row);
    usage_add(&summarizer->usage, table, row);
    profile_add(&summarizer->profile, table, row);
}

static void set_metrics(struct summarizer *summarizer, json_t *summary)
{
    const union cell *last = summarizer->last;
    double wall_s = last[TREE_TIME].number;
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        if (metric < COUNTER_COUNT)
            summary_set_metric(summary, metric, last[metric].number);
        else if (metric_table[metric].peak_of)
            summary_set_metric(summary, metric, summarizer->peaks[metric_table[metric].peak_of]);
    }
    struct idle_figures idle = phases_idle_figures(&summarizer->phases);
    double efficiency =
        last[METRIC_CPU].number / (wall_s * summary_number(summary, "allocation", "cores"));
    summary_set_metric(summary, METRIC_WALL, wall_s);
    summary_set_metric(summary, METRIC_PROCESSES,
                       summarizer->usage.processes ? (double)summarizer->usage.processes : NAN);
    if (json_object_get(summary, "attached_pid"))
        idle.startup_s = NAN;
    summary_set_idle(summary, &idle);
    summary_set_metric(
        summary, METRIC_MEMORY_GROWTH,
        growth_find(&summarizer->growth, summary_metric(summary, METRIC_STARTUP)).bytes_per_s);
    summary_set_metric(summary, METRIC_CPU_EFFICIENCY, efficiency > 1 ? 1 : efficiency);
    summary_set_metric(summary, METRIC_IO_WAIT, last[TREE_IO_WAIT].number);
    summary_set_metric(summary, METRIC_WALL_EXCLUDING_IO, wall_s - last[TREE_IO_WAIT].number);
}

static void set_roles(const struct usage *usage, json_t *summary)
{
    json_t *roles = json_list(summary, "roles");
    double unseen_s = 0;
    array_each (group, &usage->groups) {
        unseen_s += group->unseen_cpu_s;
        if (json_array_size(roles) == LEADERS)
            continue;
        json_t *role = json_add_object(roles);
        json_set_text(role, "role", group->role);
        json_set_number(role, "count", group->count);
        json_set_number(role, "cpu_s", group->counters[METRIC_CPU]);
    }
    json_set_number(summary, "unseen_cpu_s", unseen_s);
}

static void set_leaders(const struct summarizer *summarizer, const struct ranking_rules *rules,
                        json_t *list)
{
    ranking ranks = {0};
    profile_rank(&summarizer->profile, &summarizer->cpu_s, rules, &ranks);
    for (size_t i = 0; i < ranks.count && i < LEADERS && ranks.items[i].self_s > 0; i++) {
        json_t *entry = json_add_object(list);
        json_set_text(entry, "function", ranks.items[i].frame->function);
        json_set_text(entry, "module", ranks.items[i].frame->module);
        if (rules->key == RANK_LINE)
            json_set_number(entry, "line", ranks.items[i].frame->line);
        json_set_number(entry, "self_s", ranks.items[i].self_s);
    }
    array_free(&ranks);
}

static void set_hot(const struct summarizer *summarizer, json_t *summary)
{
    set_leaders(summarizer, &(struct ranking_rules){RANK_FUNCTION}, json_list(summary, "hot"));
    set_leaders(summarizer, &(struct ranking_rules){RANK_LINE, .python_only = true},
                json_list(summary, "hot_python"));
    json_t *stacks = json_section(summary, "stacks");
    json_set_number(stacks, "covered_cpu_s", summarizer->activity_s[ACTIVITY_CPU]);
    json_set_number(stacks, "uncovered_cpu_s", summarizer->activity_s[ACTIVITY_UNCOVERED]);
}

void summarizer_finish(struct summarizer *summarizer, json_t *summary)
{
    phases_finish(&summarizer->phases);
    usage_finish(&summarizer->usage);
    set_metrics(summarizer, summary);
    json_t *peak = json_section(summary, "peak");
    json_set_number(peak, "time_s", summarizer->peak_time_s);
    json_object_set_new(peak, "inferred", json_boolean(summarizer->peak_inferred));
    set_roles(&summarizer->usage, summary);
    if (json_object_get(summary, "stacks"))
        set_hot(summarizer, summary);
}
