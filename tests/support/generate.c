/* Writes recordings that would take too long to make for real.
 *
 *   generate run FILE SECONDS PROCESSES STACKS   a mostly idle scheduler, sampled each second
 *   generate daemon STORE SECONDS                the same, left unfinished
 *   generate busy FILE SECONDS THREADS STACKS    threads that compute, and rest now and then
 *   generate ranks STORE COUNT                   one job, with 64 ranks a node
 *   generate nights STORE COUNT                  a history
 *
 * `run` and `busy` print what the conversion to HDF5 cost, and the journal's size. */
#include <math.h>

#include "proc/base/clock.h"
#include "proc/base/text.h"
#include "sampler/sources/source.h"
#include "sampler/stacks/rate.h"
#include "writer/recorder.h"
#include "writer/stack_sample.h"
#include "writer/store.h"
#include "writer/summary/summary.h"

#define FIRST_DAY 1767225600.0
enum { SPIKE_EVERY = 100003, STACK_DEPTH = 10, HOUR_S = 3600, REST_S = 5 };

static double chance(void)
{
    static unsigned seed = 1;
    return rand_r(&seed) / (double)RAND_MAX;
}

static long add_process(struct recorder *recorder, long pid, double time_s, const char *role)
{
    union cell row[PROCESS_COLUMNS] = {
        {(double)pid}, {pid > 1 ? 0 : NO_ROW}, {NO_ROW},       {time_s},
        {0},           {.text = role},         {.text = role}, {.text = role}};
    return recorder_add(recorder, TABLE_PROCESSES, row);
}

static void add_stacks(struct recorder *recorder, long count)
{
    for (long i = 0; i < count; i++) {
        struct short_text name = short_text_format("function_%ld", i);
        union cell frame[FRAME_COLUMNS] = {{.text = name.text},
                                           {.text = "model"},
                                           {.text = "model.c"},
                                           {(double)i + 1},
                                           {0},
                                           {FRAME_NATIVE},
                                           {GAP_NONE},
                                           {.text = ""},
                                           {.text = ""},
                                           [FRAME_REPLACES] = {NO_ROW}};
        recorder_add(recorder, TABLE_FRAMES, frame);
        recorder_add(recorder, TABLE_STACKS,
                     (union cell[]){{i % STACK_DEPTH ? (double)i - 1 : NO_ROW}, {(double)i}});
    }
    if (count)
        recorder_fact(recorder, FACT_STACKS_HZ, 100);
}

/* Six wakeups a second that cost 0.16% of a core, and now and then a spike of memory. */
static void advance(union cell *row, long second)
{
    row[METRIC_CPU].number += second ? 0.0012 + 0.0008 * chance() : 0;
    row[METRIC_USER].number = floor(80 * row[METRIC_CPU].number) / 100;
    row[METRIC_SYSTEM].number = floor(20 * row[METRIC_CPU].number) / 100;
    row[METRIC_VOLUNTARY_SWITCHES].number += 6;
    row[METRIC_RUNQUEUE_WAIT].number += 0.0001 * chance();
    row[METRIC_SYSCALL_READ].number += second % 10 ? 0 : 300;
    row[METRIC_SPIKE].number =
        second % SPIKE_EVERY == SPIKE_EVERY / 2 ? (100 + (double)second / SPIKE_EVERY) * MIB : 0;
    row[METRIC_PSS].number = row[METRIC_RSS].number = 40 * MIB + 4096 * (double)(second / 600 % 50);
    row[METRIC_ANONYMOUS].number = row[METRIC_USS].number = row[METRIC_PSS].number;
    row[METRIC_MEMORY].number = row[METRIC_PSS].number + row[METRIC_SPIKE].number;
    row[METRIC_THREADS].number = 4;
}

static void declare_node(struct recorder *recorder)
{
    for (size_t column = NODE_AVAILABLE; column < NODE_COLUMNS; column++) {
        struct series_info info = series_info_of_node(column);
        source_declare(recorder, &info);
    }
}

static void add_node(struct recorder *recorder, double now_s, double busy_s)
{
    const double values[] = {2e10 + 4096 * floor(999 * chance()), busy_s, 0, 0, 0.1};
    for (size_t series = 0; series < COUNT_OF(values); series++)
        source_give(recorder, (long)series, now_s, values[series]);
}

static void add_sample(struct recorder *recorder, double now_s, double seconds, pid_t tid,
                       long stack)
{
    union cell row[STACK_SAMPLE_COLUMNS];
    stack_sample_to_row(&(struct stack_sample){.start_s = now_s,
                                               .end_s = now_s,
                                               .seconds = seconds,
                                               .stack = stack,
                                               .file = NO_ROW,
                                               .tid = tid,
                                               .activity = ACTIVITY_CPU},
                        row);
    recorder_add(recorder, TABLE_STACK_SAMPLES, row);
}

static void add_seconds(struct recorder *recorder, long seconds, long processes, long stacks)
{
    union cell tree[COLUMN_LIMIT] = {0}, own[COLUMN_LIMIT] = {0};
    long made = add_process(recorder, 1, 0, "scheduler") + 1, samples = 0;
    for (long second = 0; second <= seconds; second++) {
        double now_s = (double)second + (second ? 0.0002 * chance() : 0);
        advance(tree, second);
        memcpy(own, tree, SERIES_COUNT * sizeof *own);
        tree[TREE_TIME].number = own[SAMPLE_TIME].number = now_s;
        tree[TREE_PSS_AGE].number = fmod(now_s, 10);
        recorder_add(recorder, TABLE_PROCESS_SAMPLES, own);
        for (; made * seconds < processes * second; made++) {
            union cell last[SAMPLE_COLUMNS] = {
                [SAMPLE_TIME] = {now_s}, [SAMPLE_FATE] = {FATE_ENDED}};
            last[SAMPLE_PROCESS].number = (double)add_process(recorder, made + 1, now_s, "job");
            recorder_add(recorder, TABLE_PROCESS_SAMPLES, last);
        }
        for (; samples * seconds < stacks * second; samples++)
            add_sample(recorder, now_s, 0.01, 1, samples);
        recorder_add(recorder, TABLE_TREE, tree);
        if (second % 10 == 0)
            add_node(recorder, now_s, now_s / 8);
        if (seconds > 1000)
            recorder_flush(recorder);
    }
}

/* Any thread may be in any stack, the first ones far more often: a tenth of them has half the time.
 */
static void add_busy_second(struct recorder *recorder, long second, long threads, long stacks)
{
    static double next_s;
    double period_s = 1.01618 / stack_rate_hz(100, (double)second, (double)threads);
    next_s = fmax(next_s, (double)second - 1);
    while (next_s < (double)second) {
        for (long thread = 0; thread < threads; thread++)
            add_sample(recorder, fmin(next_s + period_s * chance(), (double)second), period_s,
                       (pid_t)(1 + thread), (long)(pow(chance(), 3.3) * (double)(stacks - 1)));
        next_s += period_s;
    }
}

/* It rests for the last 5 s of each hour, or of each quarter of a shorter run. */
static void add_busy_seconds(struct recorder *recorder, long seconds, long threads, long stacks)
{
    union cell tree[COLUMN_LIMIT] = {0}, own[COLUMN_LIMIT] = {0};
    long cycle = seconds < 4 * HOUR_S ? seconds / 4 : HOUR_S;
    add_process(recorder, 1, 0, "model");
    for (long second = 0; second <= seconds; second++) {
        bool works = second > 0 && (second - 1) % cycle < cycle - REST_S;
        if (works)
            add_busy_second(recorder, second, threads, stacks);
        advance(tree, second);
        tree[METRIC_CPU].number += works ? (double)threads : 0;
        tree[METRIC_THREADS].number = (double)threads;
        memcpy(own, tree, SERIES_COUNT * sizeof *own);
        tree[TREE_TIME].number = own[SAMPLE_TIME].number = (double)second;
        recorder_add(recorder, TABLE_PROCESS_SAMPLES, own);
        recorder_add(recorder, TABLE_TREE, tree);
        for (long thread = 0; second && second % 60 == 0 && thread < threads; thread++)
            recorder_add(recorder, TABLE_THREADS,
                         (union cell[THREAD_COLUMNS]){
                             {(double)second}, {0}, {(double)thread + 1}, {.text = "model"}, {60}});
        if (second % 10 == 0)
            add_node(recorder, (double)second, tree[METRIC_CPU].number);
        recorder_flush(recorder);
    }
}

static void record(const char *kind, json_t *description, struct destination destination,
                   const long sizes[3])
{
    struct recorder recorder;
    struct error *error = recorder_open(&recorder, description, &destination);
    if (error) {
        error_report(error);
        exit(1);
    }
    json_decref(description);
    add_stacks(&recorder, sizes[2]);
    declare_node(&recorder);
    (text_equal(kind, "busy") ? add_busy_seconds : add_seconds)(&recorder, sizes[0], sizes[1],
                                                                sizes[2]);
    recorder_flush(&recorder);
    if (!text_equal(kind, "daemon")) {
        double start_s = clock_now(), start_cpu_s = clock_seconds(CLOCK_PROCESS_CPUTIME_ID);
        recorder_fact(&recorder, FACT_EXIT_STATUS, 0);
        recorder_fact(&recorder, FACT_COMPLETE, 1);
        recorder_close(&recorder);
        if (destination.file)
            printf("{\"wall_s\": %f, \"cpu_s\": %f, \"journal_bytes\": %zu}\n",
                   clock_now() - start_s, clock_seconds(CLOCK_PROCESS_CPUTIME_ID) - start_cpu_s,
                   recorder.queue.total_bytes);
    }
    recorder_deinit(&recorder);
}

static json_t *description_of(double started_s)
{
    json_t *description = summary_create(store_new_id().text, "generated");
    summary_set_started(description, started_s);
    return description;
}

static void add_rank(const char *store, long rank)
{
    json_t *description = description_of(FIRST_DAY), *tags = json_section(description, "tags");
    json_set_text(tags, "job", "1");
    json_set_text(tags, "rank", short_text_format("%ld", rank).text);
    json_set_text(tags, "node", short_text_format("n%ld", rank / 64).text);
    record("run", description, (struct destination){.store = store},
           (long[]){600, 1, rank % 64 == 0 ? 500 : 0});
}

int main(int argc, char **argv)
{
    long sizes[3] = {0};
    for (int i = 3; i < argc && i < 6; i++)
        sizes[i - 3] = strtol(argv[i], NULL, 10);
    if (argc < 4)
        return 2;
    const char *kind = argv[1], *place = argv[2];
    if (text_in_list(kind, "run busy"))
        record(kind, description_of(FIRST_DAY), (struct destination){.file = place}, sizes);
    if (text_equal(kind, "daemon"))
        record(kind, description_of(FIRST_DAY), (struct destination){.store = place}, sizes);
    for (long i = 0; text_equal(kind, "ranks") && i < sizes[0]; i++)
        add_rank(place, i);
    for (long i = 0; text_equal(kind, "nights") && i < sizes[0]; i++)
        record("run", description_of(FIRST_DAY + HOUR_S * (double)i),
               (struct destination){.store = place}, (long[]){20, 1, 0});
    fflush(stdout);
    _Exit(0);
}
