/* Writes recordings that would take too long to make for real.
 *
 *   generate run FILE SECONDS PROCESSES STACKS   a mostly idle scheduler, sampled each second
 *   generate ranks STORE COUNT                   one job, with 64 ranks a node
 *   generate nights STORE COUNT                  a history
 *
 * `run` prints how much CPU time the conversion to HDF5 took. */
#include <math.h>

#include "proc/base/clock.h"
#include "proc/base/text.h"
#include "writer/recorder.h"
#include "writer/store.h"
#include "writer/summary/summary.h"

#define FIRST_DAY 1767225600.0
enum { SPIKE_EVERY = 100003, STACK_DEPTH = 10 };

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
        union cell frame[FRAME_COLUMNS] = {
            {.text = name.text}, {.text = "model"}, {.text = "model.c"}, {(double)i + 1}, {0},
            {FRAME_NATIVE},      {GAP_NONE},        {.text = ""}};
        recorder_add(recorder, TABLE_FRAMES, frame);
        recorder_add(recorder, TABLE_STACKS,
                     (union cell[]){{i % STACK_DEPTH ? (double)i - 1 : NO_ROW}, {(double)i}});
    }
    if (count)
        json_set_number(json_section(recorder->summary, "stacks"), "hz", 100);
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
            recorder_add(recorder, TABLE_STACK_SAMPLES,
                         (union cell[]){{now_s},
                                        {now_s},
                                        {0.01},
                                        {0},
                                        {1},
                                        {(double)samples},
                                        {ACTIVITY_CPU},
                                        {NO_ROW},
                                        {0}});
        recorder_add(recorder, TABLE_TREE, tree);
        if (second % 10 == 0)
            recorder_add(
                recorder, TABLE_NODE,
                (union cell[]){
                    {now_s}, {2e10 + 4096 * floor(999 * chance())}, {now_s / 8}, {0}, {0}, {0.1}});
        if (seconds > 1000)
            recorder_flush(recorder);
    }
}

static double record(json_t *summary, struct destination destination, const long sizes[3])
{
    struct recorder recorder;
    struct error *error = recorder_open(&recorder, summary, &destination, IDLE_BELOW_PERCENT);
    if (error) {
        error_report(error);
        exit(1);
    }
    add_stacks(&recorder, sizes[2]);
    add_seconds(&recorder, sizes[0], sizes[1], sizes[2]);
    double start_s = clock_seconds(CLOCK_PROCESS_CPUTIME_ID);
    summarizer_finish(&recorder.summarizer, summary);
    json_object_set_new(summary, "complete", json_true());
    recorder_finish(&recorder);
    summarizer_deinit(&recorder.summarizer);
    json_decref(summary);
    return clock_seconds(CLOCK_PROCESS_CPUTIME_ID) - start_s;
}

static json_t *summary_of(double started_s)
{
    json_t *summary = summary_create(store_new_id().text, "generated");
    summary_set_started(summary, started_s);
    json_set_number(summary, "exit_status", 0);
    return summary;
}

int main(int argc, char **argv)
{
    long sizes[3] = {0};
    for (int i = 3; i < argc && i < 6; i++)
        sizes[i - 3] = strtol(argv[i], NULL, 10);
    if (argc < 4)
        return 2;
    if (text_equal(argv[1], "run"))
        printf("%f\n", record(summary_of(FIRST_DAY), (struct destination){.file = argv[2]}, sizes));
    for (long i = 0; !text_equal(argv[1], "run") && i < sizes[0]; i++) {
        bool is_rank = text_equal(argv[1], "ranks");
        json_t *summary = summary_of(FIRST_DAY + (is_rank ? 0 : 3600.0 * (double)i)),
               *tags = json_section(summary, "tags");
        if (is_rank) {
            json_set_text(tags, "job", "1");
            json_set_text(tags, "rank", short_text_format("%ld", i).text);
            json_set_text(tags, "node", short_text_format("n%ld", i / 64).text);
        }
        record(summary, (struct destination){.store = argv[2]},
               (long[]){is_rank ? 600 : 20, 1, is_rank && i % 64 == 0 ? 500 : 0});
    }
    fflush(stdout);
    _Exit(0);
}
