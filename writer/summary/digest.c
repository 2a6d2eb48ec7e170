#include "writer/summary/digest.h"

#include <math.h>

#include "proc/base/text.h"

enum { LEADERS = 5 };

void digest_init(struct digest *digest, double idle_below_percent)
{
    *digest = (struct digest){.peak_time_s = NAN};
    schema_blank_row(TABLE_TREE, digest->last);
    metrics_set_unknown(digest->peaks, SERIES_COUNT);
    phases_init(&digest->phases, idle_below_percent);
}

void digest_deinit(struct digest *digest)
{
    phases_deinit(&digest->phases);
    usage_deinit(&digest->usage);
    profile_deinit(&digest->profile);
    array_free(&digest->cpu_s);
}

static void add_tree(struct digest *digest, const union cell *row)
{
    if (row[METRIC_MEMORY].number > known_or(digest->peaks[METRIC_MEMORY], 0)) {
        digest->peak_time_s = row[TREE_TIME].number;
        digest->peak_inferred = row[METRIC_SPIKE].number > 0;
    }
    /* A tree that was only ever seen empty had a peak all the same: an unknown one. */
    for (int i = COUNTER_COUNT; i < SERIES_COUNT; i++)
        if (row[i].number > 0)
            digest->peaks[i] = fmax(digest->peaks[i], row[i].number);
    memcpy(digest->last, row, sizeof digest->last);
    phases_add(&digest->phases, TABLE_TREE, row);
    growth_add(&digest->growth, TABLE_TREE, row);
}

static void add_stack_sample(struct digest *digest, const union cell *row)
{
    long stack = row_number(row[SHOT_STACK], digest->profile.stacks.count);
    long activity = row_number(row[SHOT_ACTIVITY], ACTIVITY_COUNT);
    if (stack == NO_ROW || activity == NO_ROW)
        return;
    digest->activity_s[activity] += row[SHOT_SECONDS].number;
    if (activity == ACTIVITY_CPU) {
        array_extend(&digest->cpu_s, (size_t)stack + 1);
        digest->cpu_s.items[stack] += row[SHOT_SECONDS].number;
    }
}

void digest_add(void *context, enum table_id table, const union cell *row)
{
    struct digest *digest = context;
    if (table == TABLE_TREE)
        add_tree(digest, row);
    else if (table == TABLE_STACK_SAMPLES)
        add_stack_sample(digest, row);
    usage_add(&digest->usage, table, row);
    profile_add(&digest->profile, table, row);
}

static void set_metrics(struct digest *digest, json_t *summary)
{
    const union cell *last = digest->last;
    double wall_s = last[TREE_TIME].number;
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        if (metric < COUNTER_COUNT)
            summary_set_metric(summary, metric, last[metric].number);
        else if (metric_table[metric].peak_of)
            summary_set_metric(summary, metric, digest->peaks[metric_table[metric].peak_of]);
    }
    struct idle_figures idle = phases_idle_figures(&digest->phases);
    double efficiency =
        last[METRIC_CPU].number / (wall_s * summary_number(summary, "allocation", "cores"));
    summary_set_metric(summary, METRIC_WALL, wall_s);
    summary_set_metric(summary, METRIC_PROCESSES,
                       digest->usage.processes ? (double)digest->usage.processes : NAN);
    if (json_object_get(summary, "attached_pid"))
        idle.startup_s = NAN;
    summary_set_idle(summary, &idle);
    summary_set_metric(
        summary, METRIC_MEMORY_GROWTH,
        growth_find(&digest->growth, summary_metric(summary, METRIC_STARTUP)).bytes_per_s);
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

static void set_leaders(const struct digest *digest, const struct ranking_rules *rules,
                        json_t *list)
{
    ranking ranks = {0};
    profile_rank(&digest->profile, &digest->cpu_s, rules, &ranks);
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

static void set_hot(const struct digest *digest, json_t *summary)
{
    set_leaders(digest, &(struct ranking_rules){RANK_FUNCTION}, json_list(summary, "hot"));
    set_leaders(digest, &(struct ranking_rules){RANK_LINE, .python_only = true},
                json_list(summary, "hot_python"));
    json_t *stacks = json_section(summary, "stacks");
    json_set_number(stacks, "covered_cpu_s", digest->activity_s[ACTIVITY_CPU]);
    json_set_number(stacks, "uncovered_cpu_s", digest->activity_s[ACTIVITY_UNCOVERED]);
}

void digest_finish(struct digest *digest, json_t *summary)
{
    phases_finish(&digest->phases);
    usage_finish(&digest->usage);
    set_metrics(digest, summary);
    json_t *peak = json_section(summary, "peak");
    json_set_number(peak, "time_s", digest->peak_time_s);
    json_object_set_new(peak, "inferred", json_boolean(digest->peak_inferred));
    set_roles(&digest->usage, summary);
    if (json_object_get(summary, "stacks"))
        set_hot(digest, summary);
}
