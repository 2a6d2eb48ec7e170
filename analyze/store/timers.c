#include "analyze/store/timers.h"

#include <math.h>

#include "analyze/store/jobs.h"
#include "analyze/store/timer_index.h"
#include "proc/base/text.h"

/* Reading fewer again costs less than writing the index anew. */
enum { WORTH_INDEXING = 8 };

static int by_label(const void *a, const void *b)
{
    return strcmp(((const struct timer *)a)->label, ((const struct timer *)b)->label);
}

void timers_of_run(const json_t *summary, const struct spans *spans, bool is_part, timer_list *out)
{
    double rank;
    if (!parse_number(json_text_at(json_object_get(summary, "tags"), "rank"), &rank))
        rank = NAN;
    struct names taken = {0};
    array_each (group, &spans->groups) {
        if (!group->durations_s.count)
            continue;
        const char *label =
            names_keep(&taken, spans->labels.texts.items[group - spans->groups.items]);
        double total_s = group->total_s;
        *timer_list_add(out, label) = (struct timer_figures){
            (double)group->durations_s.count, 1, total_s, rank, total_s, total_s, rank};
    }
    size_t i, index;
    const json_t *item;
    json_array_foreach (is_part ? NULL : json_object_get(summary, "timers"), i, item) {
        if (names_find(&taken, json_text_at(item, "label"), &index))
            continue;
        names_intern(&taken, json_text_at(item, "label"));
        timer_list_add_json(out, item);
    }
    names_deinit(&taken);
    array_sort(out, by_label);
}

static void join(struct timer_figures *all, const struct timer_figures *more)
{
    all->count += more->count;
    all->mean_s += (more->mean_s - all->mean_s) * more->ranks / (all->ranks + more->ranks);
    all->ranks += more->ranks;
    if (more->min_s < all->min_s || isnan(more->min_s)) {
        all->min_s = more->min_s;
        all->min_rank = more->min_rank;
    }
    if (more->max_s > all->max_s) {
        all->max_s = more->max_s;
        all->max_rank = more->max_rank;
    }
}

void timer_merger_add(struct timer_merger *merger, const timer_list *timers)
{
    array_each (timer, timers) {
        size_t index = names_intern(&merger->labels, timer->label);
        if (index == merger->timers.count)
            *timer_list_add(&merger->timers, timer->label) = timer->figures;
        else
            join(&merger->timers.items[index].figures, &timer->figures);
    }
}

timer_list timer_merger_take(struct timer_merger *merger)
{
    timer_list timers = merger->timers;
    array_sort(&timers, by_label);
    names_deinit(&merger->labels);
    *merger = (struct timer_merger){0};
    return timers;
}

static struct error *read_recording(struct entry *entry)
{
    AUTO_RECORDING struct recording recording;
    TRY(recording_open(entry->path, &recording));
    if (entry->anonymous)
        recording_anonymise(&recording);
    const window whole = {&(struct stretch){-INFINITY, INFINITY}, 1};
    AUTO_SPANS struct spans spans;
    TRY(spans_read(&recording, &whole, &spans));
    timers_of_run(recording.summary, &spans, false, &entry->timers);
    entry->has_timers = true;
    return NULL;
}

static void add_unloaded(const entry_list *runs, entry_list *out)
{
    array_each (entry, runs) {
        if ((*entry)->ranks.count)
            add_unloaded(&(*entry)->ranks, out);
        else if (!(*entry)->has_timers)
            *array_push(out) = *entry;
    }
}

struct error *timers_load(const entry_list *runs)
{
    AUTO_ENTRIES entry_list wanted = {0}, read = {0};
    add_unloaded(runs, &wanted);
    timer_index_read(&wanted);
    array_each (entry, &wanted) {
        if ((*entry)->has_timers)
            continue;
        TRY(read_recording(*entry));
        *array_push(&read) = *entry;
    }
    if (read.count >= WORTH_INDEXING)
        timer_index_add(&read);
    array_each (job, runs) {
        if ((*job)->has_timers)
            continue;
        struct timer_merger merger = {0};
        array_each (rank, &(*job)->ranks)
            timer_merger_add(&merger, &(*rank)->timers);
        (*job)->timers = timer_merger_take(&merger);
        (*job)->has_timers = true;
    }
    return NULL;
}

double timers_slowest_rank(const entry_list *runs, const char *metric, size_t *times)
{
    struct map counts = {0};
    double slowest = NAN;
    *times = 0;
    array_each (entry, runs) {
        const struct timer_figures *timer = entry_timer(*entry, metric);
        if (!timer || !(timer->max_rank >= 0 && timer->max_rank <= INT32_MAX))
            continue;
        size_t count = map_number(&counts, (uint64_t)timer->max_rank) + 1;
        map_set_number(&counts, (uint64_t)timer->max_rank, count);
        if (count >= *times) {
            *times = count;
            slowest = timer->max_rank;
        }
    }
    map_deinit(&counts);
    return slowest;
}

const char *timers_host_of(const struct entry *job, double rank)
{
    struct entry *const *ranks = job->ranks.items;
    size_t index = bisect(i, 0, job->ranks.count, (double)entry_rank(ranks[i]) < rank);
    if (index == job->ranks.count || (double)entry_rank(ranks[index]) != rank)
        return "";
    const char *node = entry_tag(ranks[index], "node");
    return node && !job->anonymous ? node : ranks[index]->host;
}
