#include "analyze/model/thread_series.h"

#include <math.h>

#include "analyze/model/samples.h"
#include "analyze/model/steps.h"
#include "analyze/model/threads.h"
#include "proc/base/text.h"

/* A busy thread has a row at least this often. */
#define LONGEST_ROW_S 61.0
/* Stack samples place a series if they add up to its CPU time within this share, or this time. */
#define CLOSE_SHARE 0.1
#define CLOSE_S 0.03

struct kind {
    double cpu_s;
    size_t number, roles;
};

struct series_scan {
    const struct run *run;
    thread_series_list *list;
    struct threads threads;
    size_t *series_of_life; /* plus one */
    double *last_row_s;     /* by life */
    number_array *sampled;  /* by series */
    double *sampled_s;
};

static int by_cpu(const void *a, const void *b)
{
    return COMPARE(((const struct kind *)b)->cpu_s, ((const struct kind *)a)->cpu_s);
}

static uint64_t pair_of(const struct thread_life *life, size_t kind)
{
    const uintptr_t pair[] = {(uintptr_t)life->process->role, kind};
    return hash_bytes(pair, sizeof pair);
}

/* Fills the list with empty series, and says which of them each thread belongs to. */
static void choose_series(struct series_scan *scan, size_t most_series)
{
    const struct thread_life *lives = scan->threads.lives.items;
    size_t count = scan->threads.lives.count;
    AUTO_NAMES struct names names = {0};
    AUTO_FREE size_t *kind_of_life = allocate(count, sizeof *kind_of_life);
    AUTO_FREE struct kind *kinds = allocate(count, sizeof *kinds);
    struct map pairs = {0};
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *name = thread_kind(lives[i].name);
        size_t number = kind_of_life[i] = names_intern(&names, name);
        kinds[number].number = number;
        kinds[number].cpu_s += known_or(lives[i].cpu_s, 0);
        kinds[number].roles += !map_number(&pairs, pair_of(&lives[i], number));
        map_set_number(&pairs, pair_of(&lives[i], number), 1);
    }
    map_deinit(&pairs);
    qsort(kinds, names.texts.count, sizeof *kinds, by_cpu);
    AUTO_FREE bool *is_kept = allocate(count, sizeof *is_kept);
    for (size_t i = 0, room = most_series; i < names.texts.count; i++) {
        is_kept[kinds[i].number] = kinds[i].roles <= room;
        room -= is_kept[kinds[i].number] ? kinds[i].roles : 0;
    }
    struct map positions = {0};
    for (size_t i = 0; i < count; i++) {
        if (!is_kept[kind_of_life[i]])
            continue;
        uint64_t pair = pair_of(&lives[i], kind_of_life[i]);
        if (!map_number(&positions, pair)) {
            *array_push(scan->list) = (struct thread_series){
                lives[i].process->role, text_copy(names.texts.items[kind_of_life[i]]), NAN};
            map_set_number(&positions, pair, scan->list->count);
        }
        scan->series_of_life[i] = map_number(&positions, pair);
        struct thread_series *series = &scan->list->items[scan->series_of_life[i] - 1];
        series->cpu_s = known_sum(series->cpu_s, lives[i].cpu_s);
    }
    map_deinit(&positions);
}

/* The thread's position among the lives, if it belongs to a series; otherwise NO_ROW. */
static long kept_life(const struct series_scan *scan, long process, int tid)
{
    const struct thread_life *life = threads_find(&scan->threads, process, tid);
    long position = life ? life - scan->threads.lives.items : NO_ROW;
    return life && scan->series_of_life[position] ? position : NO_ROW;
}

static void add_row(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    struct series_scan *scan = context;
    long life = kept_life(scan, cell_integer(row[THREAD_PROCESS]), cell_integer(row[THREAD_TID]));
    if (life == NO_ROW)
        return;
    double end_s = row[THREAD_TIME].number, cpu_s = row[THREAD_CPU].number;
    /* A thread's first row comes a second after it began, or as it ends. */
    double start_s = scan->last_row_s[life] > 0 ? scan->last_row_s[life] : end_s - 1;
    start_s = fmin(fmax(start_s, end_s - LONGEST_ROW_S), end_s - cpu_s);
    steps_spread(&scan->list->items[scan->series_of_life[life] - 1].cores, scan->run->wall_s,
                 (struct stretch){start_s, end_s}, cpu_s);
    scan->last_row_s[life] = end_s;
}

static void add_sample(void *context, const struct stack_sample *sample)
{
    struct series_scan *scan = context;
    long life = kept_life(scan, sample->process, sample->tid);
    if (life == NO_ROW || sample->activity != ACTIVITY_CPU)
        return;
    size_t series = scan->series_of_life[life] - 1;
    struct stretch over = {fmin(sample->start_s, sample->end_s - sample->seconds), sample->end_s};
    steps_spread(&scan->sampled[series], scan->run->wall_s, over, sample->seconds);
    scan->sampled_s[series] += sample->seconds;
}

static struct error *prefer_stack_samples(struct series_scan *scan)
{
    size_t count = scan->list->count;
    AUTO_FREE number_array *sampled = allocate(count, sizeof *sampled);
    AUTO_FREE double *sampled_s = allocate(count, sizeof *sampled_s);
    scan->sampled = sampled;
    scan->sampled_s = sampled_s;
    for (size_t i = 0; i < count; i++)
        array_extend(&sampled[i], scan->list->items[i].cores.count);
    struct error *error =
        samples_scan(scan->run, INT32_MAX,
                     SAMPLE_TIME_COLUMNS | COLUMN(STACK_SAMPLE_PROCESS) | COLUMN(STACK_SAMPLE_TID),
                     add_sample, scan);
    for (size_t i = 0; i < count; i++) {
        struct thread_series *series = &scan->list->items[i];
        series->is_from_stacks = sampled_s[i] > 0 && fabs(sampled_s[i] - series->cpu_s) <=
                                                         fmax(CLOSE_SHARE * series->cpu_s, CLOSE_S);
        if (series->is_from_stacks)
            memcpy(series->cores.items, sampled[i].items, sampled[i].count * sizeof(double));
        array_free(&sampled[i]);
    }
    scan->sampled = NULL;
    scan->sampled_s = NULL;
    return error;
}

struct error *thread_series_read(struct run *run, size_t most_series, size_t most_steps,
                                 size_t most_values, thread_series_list *out)
{
    *out = (thread_series_list){0};
    AUTO_THREADS struct threads threads;
    TRY(threads_read(run, &threads));
    AUTO_FREE size_t *series_of_life = allocate(threads.lives.count, sizeof *series_of_life);
    AUTO_FREE double *last_row_s = allocate(threads.lives.count, sizeof *last_row_s);
    struct series_scan scan = {run, out, threads, series_of_life, last_row_s};
    if (run->wall_s > 0)
        choose_series(&scan, most_series);
    if (!out->count)
        return NULL;
    size_t affordable = most_values / out->count;
    array_each (series, out) {
        array_extend(&series->cores, affordable < most_steps ? affordable : most_steps);
        if (isnan(series->cpu_s))
            metrics_set_unknown(series->cores.items, series->cores.count);
    }
    TRY(recording_scan(&run->recording, TABLE_THREADS,
                       COLUMN(THREAD_TIME) | COLUMN(THREAD_PROCESS) | COLUMN(THREAD_TID) |
                           COLUMN(THREAD_CPU),
                       add_row, &scan));
    return run->folded ? NULL : prefer_stack_samples(&scan);
}

void thread_series_deinit(thread_series_list *list)
{
    array_each (series, list) {
        free(series->kind);
        array_free(&series->cores);
    }
    array_free(list);
}
