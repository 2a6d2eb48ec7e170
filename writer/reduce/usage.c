#include "writer/reduce/usage.h"

#include <math.h>

#include "proc/base/text.h"

/* A process may have ended this long before the sample that found it gone. */
#define END_NOTICED_S 0.1

/* What a process's last row said, so that the next one can be taken as a change. */
struct member {
    size_t group;
    bool forked;
    double counters[COUNTER_COUNT], unseen_cpu_s, memory_bytes;
    double high_water_bytes, shared_bytes;
};

static void add_process(struct usage *usage, const union cell *row)
{
    size_t role = names_intern(&usage->roles, row[PROCESS_ROLE].text);
    size_t index = usage->grouping == USAGE_BY_ROLE ? role : usage->groups.count;
    if (usage->grouping == USAGE_BY_COMMAND)
        index = names_intern(&usage->commands, row[PROCESS_COMMAND].text);
    if (index == usage->groups.count) {
        struct usage_group *group = array_push(&usage->groups);
        *group = (struct usage_group){
            .role = usage->roles.texts.items[role],
            .command =
                usage->grouping != USAGE_BY_ROLE ? text_copy(row[PROCESS_COMMAND].text) : NULL,
            .pid = cell_integer(row[PROCESS_PID]),
            .row = usage->rows,
            .start_s = row[PROCESS_START].number,
            .end_s = NAN,
            .peak_memory_bytes = NAN,
        };
        metrics_set_unknown(group->counters, COUNTER_COUNT);
    }
    usage->groups.items[index].count++;
    usage->processes++;
    struct member *member = allocate(1, sizeof *member);
    *member = (struct member){.group = index, .forked = row[PROCESS_FORKED].number == 1};
    map_set_pointer(&usage->members, usage->rows++, member);
}

const char *usage_role(const struct usage *usage, long process)
{
    const struct member *member = map_pointer(&usage->members, (uint64_t)process);
    return member ? usage->groups.items[member->group].role : NULL;
}

static void note_peak(struct usage_group *group)
{
    double bytes = group->memory_bytes + group->spike_bytes;
    if (bytes > 0)
        group->peak_memory_bytes = fmax(group->peak_memory_bytes, bytes);
}

/* A group's memory is whole only when every row of one moment is in. */
static void close_moment(struct usage *usage)
{
    array_each (index, &usage->touched) {
        struct usage_group *group = &usage->groups.items[*index];
        note_peak(group);
        if (usage->watch)
            usage->watch(usage->watcher, group, usage->time_s);
        group->spike_bytes = 0;
        group->touched = false;
    }
    usage->touched.count = 0;
}

/* Returns the change, and remembers the value. An unknown value changes nothing. */
static double advance(double *last, double value)
{
    double change = value - *last;
    *last = known_or(value, *last);
    return change;
}

/* A mark that rises in a program's last row was reported as it ended, and no sample has it. It
 * counts shared pages whole, and a fork's has its parent's. */
static void note_last_peak(struct usage_group *group, const struct member *member,
                           const union cell *row)
{
    double bytes = row[METRIC_HIGH_WATER].number;
    if (!member->forked && bytes > member->high_water_bytes)
        group->peak_memory_bytes = fmax(group->peak_memory_bytes, bytes - member->shared_bytes);
}

static void add_sample(struct usage *usage, const union cell *row)
{
    uint64_t key = (uint64_t)row_number(row[SAMPLE_PROCESS], usage->rows);
    struct member *member = map_pointer(&usage->members, key);
    if (!member)
        return;
    if (row[SAMPLE_TIME].number != usage->time_s)
        close_moment(usage);
    usage->time_s = row[SAMPLE_TIME].number;
    bool counts = !usage->includes || usage->includes(usage->context, usage->time_s);
    struct usage_group *group = &usage->groups.items[member->group];
    if (counts && !group->touched) {
        group->touched = true;
        if (!usage->includes || row[SAMPLE_FATE].number == FATE_ALIVE ||
            usage->includes(usage->context, usage->time_s - END_NOTICED_S))
            note_peak(group);
        *array_push(&usage->touched) = member->group;
    }
    /* A sample that does not count still says that the counter is known. */
    double weight = counts ? 1 : 0;
    for (int i = 0; i < COUNTER_COUNT; i++)
        group->counters[i] =
            known_sum(group->counters[i], weight * advance(&member->counters[i], row[i].number));
    group->unseen_cpu_s +=
        weight * known_or(advance(&member->unseen_cpu_s, row[SAMPLE_UNSEEN_CPU].number), 0);
    double spike_bytes = known_or(row[METRIC_SPIKE].number, 0);
    group->spike_bytes = fmax(group->spike_bytes, weight * spike_bytes);
    group->memory_bytes +=
        known_or(advance(&member->memory_bytes, row[METRIC_MEMORY].number - spike_bytes), 0);
    /* What a command needs does not depend on what else shared its libraries. */
    if (counts && usage->grouping == USAGE_BY_COMMAND && !member->forked)
        group->peak_memory_bytes = fmax(group->peak_memory_bytes, row[METRIC_HIGH_WATER].number);
    if (row[SAMPLE_FATE].number == FATE_ALIVE) {
        advance(&member->high_water_bytes, row[METRIC_HIGH_WATER].number);
        if (row[METRIC_RSS].number > 0)
            member->shared_bytes = fmax(0, row[METRIC_RSS].number - member->memory_bytes);
        return;
    }
    if (counts)
        note_last_peak(group, member, row);
    /* The moment between fork and exec does not make another process of the parent's kind. */
    if (member->forked && row[SAMPLE_FATE].number == FATE_EXECUTED &&
        usage->grouping != USAGE_BY_PROCESS)
        group->count--;
    if (row[SAMPLE_FATE].number == FATE_EXECUTED)
        usage->processes--;
    group->end_s = usage->time_s;
    map_remove(&usage->members, key);
    free(member);
}

void usage_add(void *usage, enum table_id table, const union cell *row)
{
    if (table == TABLE_PROCESSES)
        add_process(usage, row);
    else if (table == TABLE_PROCESS_SAMPLES)
        add_sample(usage, row);
}

static int by_cpu(const void *left, const void *right)
{
    const struct usage_group *a = left, *b = right;
    int order =
        COMPARE(known_or(b->counters[METRIC_CPU], -1), known_or(a->counters[METRIC_CPU], -1));
    return order ? order : COMPARE(a->start_s, b->start_s);
}

void usage_finish(struct usage *usage)
{
    close_moment(usage);
    array_sort(&usage->groups, by_cpu);
}

struct usage_group *usage_sorted_groups(const struct usage *usage)
{
    struct usage_group *groups = allocate(usage->groups.count, sizeof *groups);
    for (size_t i = 0; i < usage->groups.count; i++)
        groups[i] = usage->groups.items[i];
    qsort(groups, usage->groups.count, sizeof *groups, by_cpu);
    return groups;
}

void usage_deinit(struct usage *usage)
{
    map_free_values(&usage->members);
    array_each (group, &usage->groups)
        free(group->command);
    names_deinit(&usage->roles);
    names_deinit(&usage->commands);
    array_free(&usage->groups);
    array_free(&usage->touched);
}
