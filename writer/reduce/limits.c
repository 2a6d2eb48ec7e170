#include "writer/reduce/limits.h"

#include <math.h>

#include "proc/base/text.h"
#include "writer/summary/memory_warnings.h"

/* The rate of memory is taken over one to two times this. */
#define RATE_SPAN_S 0.25
enum { LISTED_KILLS = 16 };

const struct series_info limits_held_series = {
    .source = "cgroup",
    .name = "held_bytes",
    .unit = UNIT_BYTES,
    .help = "Heaps, stacks and shared memory of all in the cgroup that limits the job's memory",
    .title = "Held under the memory limit"};
const struct series_info limits_throttled_series = {
    .source = "cgroup",
    .name = "throttled_s",
    .unit = UNIT_SECONDS,
    .help = "Time that a CPU quota held the job's cgroup back, summed over cores",
    .is_counter = true,
    .title = "Cores held back by the CPU quota"};

void limits_init(struct limits *limits)
{
    *limits = (struct limits){.swap_bytes = NAN,
                              .with_swap_bytes = NAN,
                              .hugetlb_bytes = NAN,
                              .held_series = NO_ROW,
                              .throttled_series = NO_ROW,
                              .cgroup_held_bytes = NAN,
                              .cgroup_peak_bytes = NAN,
                              .throttled_s = NAN,
                              .kills = json_array()};
}

void limits_deinit(struct limits *limits)
{
    json_decref(limits->kills);
}

static void find_holders(struct limits *limits, const struct usage *usage)
{
    memset(limits->holders, 0, sizeof limits->holders);
    array_each (group, &usage->groups) {
        struct holder holder = {group->role, group->memory_bytes + group->spike_bytes};
        for (size_t i = 0; i < LIMITS_HOLDERS; i++) {
            if (holder.bytes > limits->holders[i].bytes) {
                struct holder displaced = limits->holders[i];
                limits->holders[i] = holder;
                holder = displaced;
            }
        }
    }
}

static void add_tree(struct limits *limits, const struct usage *usage, const union cell *row)
{
    double bytes = row[METRIC_MEMORY].number, swap_bytes = row[METRIC_SWAP].number;
    if (bytes > limits->peak_bytes) {
        limits->peak_bytes = bytes;
        find_holders(limits, usage);
    }
    /* What is in a spike now may be what was swapped out. */
    double held_bytes = bytes - known_or(row[METRIC_SPIKE].number, 0);
    if (bytes > 0) {
        limits->swap_bytes = fmax(limits->swap_bytes, swap_bytes);
        limits->with_swap_bytes = fmax(limits->with_swap_bytes, held_bytes + swap_bytes);
        limits->hugetlb_bytes = fmax(limits->hugetlb_bytes, row[METRIC_HUGETLB].number);
    }
    limits->last = (struct memory_level){row[TREE_TIME].number, held_bytes};
    if (limits->last.time_s - limits->recent.time_s >= RATE_SPAN_S) {
        limits->earlier = limits->recent;
        limits->recent = limits->last;
    }
}

static void add_series(struct limits *limits, const union cell *row)
{
    if (series_info_is_declared_by(&limits_held_series, row))
        limits->held_series = limits->series_count;
    if (series_info_is_declared_by(&limits_throttled_series, row))
        limits->throttled_series = limits->series_count;
    limits->series_count++;
}

static void add_series_sample(struct limits *limits, const union cell *row)
{
    long series = row_number(row[SERIES_SAMPLE_SERIES], (size_t)limits->series_count);
    double value = row[SERIES_SAMPLE_VALUE].number;
    if (series != NO_ROW && series == limits->held_series) {
        limits->cgroup_held_bytes = value;
        limits->job_at_cgroup_reading_bytes = limits->last.bytes;
        limits->cgroup_peak_bytes = fmax(limits->cgroup_peak_bytes, value);
    }
    if (series != NO_ROW && series == limits->throttled_series)
        limits->throttled_s = fmax(limits->throttled_s, value);
}

static void add_kill(struct limits *limits, const union cell *row)
{
    static const char *const words[] = {
        [KILL_SEEN] = "seen", [KILL_INFERRED] = "inferred", [KILL_POSSIBLE] = "possible"};
    long evidence = row_number(row[KILL_EVIDENCE], COUNT_OF(words));
    if (evidence == NO_ROW)
        return;
    limits->kill_counts[evidence]++;
    /* Of mere possibilities, only the latest can explain a failure. */
    size_t count = json_array_size(limits->kills);
    if (count && text_equal(json_text_at(json_array_get(limits->kills, count - 1), "evidence"),
                            words[KILL_POSSIBLE]))
        json_array_remove(limits->kills, count - 1);
    if (json_array_size(limits->kills) == LISTED_KILLS ||
        (evidence == KILL_POSSIBLE && json_array_size(limits->kills)))
        return;
    json_t *kill = json_add_object(limits->kills);
    json_set_number(kill, "time_s", row[KILL_TIME].number);
    json_set_number(kill, "pid", row[KILL_PID].number > 0 ? row[KILL_PID].number : NAN);
    json_set_text(kill, "role", *row[KILL_ROLE].text ? row[KILL_ROLE].text : NULL);
    json_set_number(kill, "held_bytes", row[KILL_HELD].number);
    json_set_text(kill, "evidence", words[evidence]);
}

void limits_add(struct limits *limits, const struct usage *usage, enum table_id table,
                const union cell *row)
{
    if (table == TABLE_TREE)
        add_tree(limits, usage, row);
    else if (table == TABLE_SERIES)
        add_series(limits, row);
    else if (table == TABLE_SERIES_SAMPLES)
        add_series_sample(limits, row);
    else if (table == TABLE_KILLS)
        add_kill(limits, row);
}

static void set_peak(const struct limits *limits, json_t *summary)
{
    json_t *peak = json_section(summary, "peak"), *holders = json_list(peak, "holders");
    json_set_number(peak, "swap_bytes", limits->swap_bytes);
    json_set_number(peak, "with_swap_bytes", limits->with_swap_bytes);
    json_set_number(peak, "hugetlb_bytes", limits->hugetlb_bytes);
    json_set_number(peak, "cgroup_held_bytes", limits->cgroup_peak_bytes);
    /* Who held a peak that no sample came near is not known. */
    if (isnan(json_number_at(peak, "time_s")))
        return;
    for (size_t i = 0; i < LIMITS_HOLDERS; i++) {
        if (!(limits->holders[i].bytes > 0.02 * limits->peak_bytes))
            break;
        json_t *holder = json_add_object(holders);
        json_set_text(holder, "role", limits->holders[i].role);
        json_set_number(holder, "bytes", fmin(limits->holders[i].bytes, limits->peak_bytes));
    }
}

static void set_kills(const struct limits *limits, json_t *summary)
{
    double count = limits->kill_counts[KILL_SEEN] + limits->kill_counts[KILL_INFERRED];
    bool has_failed =
        json_number_at(summary, "exit_status") > 0 || json_number_at(summary, "signal") > 0;
    if (count == 0 && !(has_failed && limits->kill_counts[KILL_POSSIBLE] > 0))
        return;
    json_t *section = json_section(summary, "out_of_memory");
    json_object_set_new(section, "certain", json_boolean(limits->kill_counts[KILL_SEEN] > 0));
    json_set_number(section, "count", fmax(1, count));
    json_object_set_new(section, "kills", json_deep_copy(limits->kills));
}

/* Only a reader can tell whether the recording stopped here or goes on. */
static void set_last_sample(const struct limits *limits, const double facts[FACT_COUNT],
                            json_t *summary)
{
    json_t *last = json_section(summary, "last_sample");
    double rate = (limits->last.bytes - limits->earlier.bytes) /
                  (limits->last.time_s - limits->earlier.time_s);
    json_set_number(last, "memory_bytes", limits->last.bytes);
    json_set_number(last, "rise_bytes_per_s", round(rate));
    /* The cgroup is read less often than the job. */
    double grown_bytes = limits->last.bytes - limits->job_at_cgroup_reading_bytes;
    json_set_number(last, "cgroup_held_bytes", limits->cgroup_held_bytes + grown_bytes);
    json_set_number(last, "cgroup_kill_s", facts[FACT_LAST_OOM_KILL]);
}

void limits_apply(const struct limits *limits, const double facts[FACT_COUNT], json_t *summary)
{
    summary_set_metric(summary, METRIC_THROTTLED, limits->throttled_s);
    set_peak(limits, summary);
    set_kills(limits, summary);
    if (!summary_complete(summary))
        set_last_sample(limits, facts, summary);
    memory_warnings_add(summary);
}
