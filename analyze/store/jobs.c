#include "analyze/store/jobs.h"

#include <ctype.h>
#include <math.h>

#include "proc/base/text.h"

long entry_rank(const struct entry *entry)
{
    const char *rank = entry_tag(entry, "rank");
    return rank && isdigit((unsigned char)*rank) && entry_tag(entry, "job")
               ? strtol(rank, NULL, 10) % INT32_MAX
               : -1;
}

const char *entry_node(const struct entry *rank)
{
    return entry_tag(rank, "node") && !rank->anonymous ? entry_tag(rank, "node") : rank->host;
}

bool job_has_gpu_metrics(const struct entry *job)
{
    array_each (rank, &job->ranks)
        if (!isnan((*rank)->metrics[METRIC_PEAK_GPU_MEMORY]))
            return true;
    return false;
}

long job_size(const struct entry *job)
{
    long said = strtol(entry_field(job->ranks.items[0], "ranks"), NULL, 10),
         seen = entry_rank(*array_last(&job->ranks)) + 1;
    return said > seen ? said : seen;
}

/* A scheduler picks other nodes each time, so a job on several is named by what their names share.
 */
static char *common_host(const entry_list *ranks)
{
    const char *first = ranks->items[0]->host;
    array_each (rank, ranks)
        if (!text_equal((*rank)->host, first))
            return text_format("%.*s*", (int)strcspn(first, "0123456789"), first);
    return text_copy(first);
}

static void add_rank(struct entry *job, const struct entry *rank)
{
    static const enum metric summed[] = {
        METRIC_PEAK_MEMORY,      METRIC_PEAK_PSS,     METRIC_PEAK_USS,      METRIC_PEAK_RSS_SUM,
        METRIC_PROCESSES,        METRIC_PEAK_THREADS, METRIC_MEMORY_GROWTH, METRIC_PROFILER_CPU,
        METRIC_NETWORK_RECEIVED, METRIC_NETWORK_SENT};
    double *metrics = job->metrics;
    for (size_t i = 0; i < COUNTER_COUNT + COUNT_OF(summed); i++) {
        size_t metric = i < COUNTER_COUNT ? i : summed[i - COUNTER_COUNT];
        if (rank == job->ranks.items[0])
            metrics[metric] = 0;
        metrics[metric] += rank->metrics[metric];
    }
    metrics[METRIC_WALL] =
        fmax(metrics[METRIC_WALL], rank->started_s - job->started_s + rank->metrics[METRIC_WALL]);
    metrics[METRIC_LARGEST_PROCESS] =
        fmax(metrics[METRIC_LARGEST_PROCESS], rank->metrics[METRIC_LARGEST_PROCESS]);
    /* Ranks may share a cgroup, so a sum could count it many times. */
    metrics[METRIC_PEAK_CGROUP_MEMORY] =
        fmax(metrics[METRIC_PEAK_CGROUP_MEMORY], rank->metrics[METRIC_PEAK_CGROUP_MEMORY]);
    job->complete &= rank->complete;
    job->failed |= rank->failed;
    job->has_stacks |= rank->has_stacks;
    /* As a rule only one rank prints. */
    array_each (own, &rank->own_metrics)
        if (isnan(entry_metric(job, own->name)) && !isnan(own->value))
            *array_push(&job->own_metrics) =
                (struct own_metric){text_copy(own->name), own->value, own->higher_is_better};
}

static int by_rank(const void *a, const void *b)
{
    return COMPARE(entry_rank(*(struct entry *const *)a), entry_rank(*(struct entry *const *)b));
}

static void complete_job(struct entry *job)
{
    job->started_s = job->ranks.items[0]->started_s;
    array_sort(&job->ranks, by_rank);
    const struct entry *first = job->ranks.items[0];
    job->path = text_copy(first->path);
    job->id = text_copy(first->id);
    job->name = text_copy(first->name);
    job->commit = text_copy(first->commit);
    job->outcome = first->outcome;
    job->outcome_word = text_copy(first->outcome_word);
    job->host = common_host(&job->ranks);
    job->parameters = text_format("%s%sranks=%ld", first->parameters, *first->parameters ? " " : "",
                                  job_size(job));
    job->complete = job_size(job) == (long)job->ranks.count;
    for (size_t i = 0; i + 1 < first->tags.count; i += 2) {
        if (text_in_list(first->tags.items[i], "rank node"))
            continue;
        *array_push(&job->tags) = text_copy(first->tags.items[i]);
        *array_push(&job->tags) = text_copy(first->tags.items[i + 1]);
    }
    metrics_set_unknown(job->metrics, METRIC_COUNT);
    array_each (rank, &job->ranks)
        add_rank(job, *rank);
}

void jobs_merge(struct catalog *catalog, entry_list *runs)
{
    struct map launches = {0}, members = {0};
    size_t kept = 0, first_job = catalog->outside.count;
    array_each (item, runs) {
        struct entry *entry = *item;
        if (entry_rank(entry) < 0) {
            runs->items[kept++] = entry;
            continue;
        }
        AUTO_FREE char *launch =
            text_format("%s\n%s\n%s\n%s", entry_field(entry, "job"), entry_field(entry, "step"),
                        entry_field(entry, "turn"), entry->parameters);
        uint64_t key = hash_bytes(launch, strlen(launch)),
                 member = key + (uint64_t)entry_rank(entry);
        struct entry *job = map_pointer(&launches, key);
        /* A rank that comes twice starts another launch: a requeued job, or an id that was reused.
         */
        if (!job || map_pointer(&members, member) == job) {
            job = allocate(1, sizeof *job);
            *array_push(&catalog->outside) = job;
            runs->items[kept++] = job;
            map_set_pointer(&launches, key, job);
        }
        map_set_pointer(&members, member, job);
        *array_push(&job->ranks) = entry;
    }
    runs->count = kept;
    for (size_t i = first_job; i < catalog->outside.count; i++)
        complete_job(catalog->outside.items[i]);
    map_deinit(&launches);
    map_deinit(&members);
}
