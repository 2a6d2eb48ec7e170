#include "sampler/sources/gpu.h"

#include "proc/base/clock.h"
#include "sampler/gpu/driver_watch.h"
#include "sampler/gpu/rows.h"
#include "sampler/options.h"
#include "writer/gpu_info.h"
#include "writer/summary/summary.h"

/* Readings are a twentieth of the time since the first apart, from the shortest period to the
 * usual one. After minutes they slow down again, as those of every source do. */
#define SHORTEST_PERIOD_S 0.1
#define USUAL_PERIOD_S 1.0
#define LONGEST_PERIOD_S 5.0
#define YOUNG_S 20.0
#define AGEING_FROM_S 120.0
/* The share of a core that a slow driver may cost, as long as the longest period allows it. */
#define BUDGET 0.002
/* A driver that is not kept loaded takes seconds to start, for each GPU. */
#define START_PATIENCE_S 60.0
#define LAST_PATIENCE_S 1.0

struct gpu_watch {
    const struct job_view *job;
    struct recorder *recorder;
    bool is_expected; /* GPUs were allotted or asked about, so that using none is worth saying */
    enum { WATCHING, WAITING, ASKED, ENDED } stage;
    bool has_reading, is_overdue, lacks_driver;
    double started_s, asked_s, due_s, now_s;
    struct driver_watch driver;
    struct gpu_link link;
    struct gpu_owners owners;
    struct gpu_rows rows;
};

static struct error *open_gpu(const struct job_view *job, struct recorder *recorder, void **out)
{
    bool is_allotted = summary_number(recorder->summarizer.description, "allocation", "gpus") > 0;
    if (job->options->no_gpu && is_allotted)
        recorder_fact(recorder, FACT_GPU_STATE, GPU_STATE_OFF);
    if (job->options->no_gpu)
        return NULL;
    struct gpu_watch *watch = *out = allocate(1, sizeof *watch);
    *watch =
        (struct gpu_watch){job, recorder, is_allotted || job->options->gpu, .rows = {recorder}};
    return NULL;
}

/* Under --gpu, a job without the driver is on no GPU, whatever is unknown. */
static bool may_use_gpus(const struct gpu_watch *watch)
{
    return watch->driver.found == GPU_DRIVER_NVIDIA || watch->driver.is_blind;
}

static void tell_use(const struct gpu_watch *watch)
{
    bool is_late = watch->stage == ASKED && watch->now_s - watch->asked_s > LAST_PATIENCE_S;
    bool is_current = watch->has_reading && watch->stage != ENDED && !is_late;
    watch->job->tree->gpu_use =
        is_current ? gpu_rows_bounds(&watch->rows)
                   : (struct gpu_bounds){true, 0, may_use_gpus(watch) && !watch->lacks_driver};
}

static void interrupt(struct gpu_watch *watch, const char *cause)
{
    gpu_rows_interrupt(&watch->rows, watch->asked_s);
    recorder_fact(watch->recorder, FACT_GPU_STATE, GPU_STATE_FAILED);
    source_warn_stopped(watch->recorder, gpu_source.name, cause);
}

static void start(struct gpu_watch *watch)
{
    struct tree *tree = watch->job->tree;
    AUTO_ERROR struct error *error =
        gpu_link_start(&watch->link, watch->driver.folder, watch->job->options->argv);
    watch->stage = error ? ENDED : WAITING;
    if (error) {
        interrupt(watch, error->message);
        return;
    }
    *array_push(&tree->strangers) = watch->link.keeper;
    watch->started_s = watch->now_s;
    gpu_owners_init(&watch->owners, tree);
    recorder_fact(watch->recorder, FACT_GPU_STATE, GPU_STATE_STARTING);
}

static double period(const struct gpu_watch *watch, double cost_s)
{
    double age_s = watch->now_s - watch->started_s;
    double usual_s = USUAL_PERIOD_S * age_s / YOUNG_S;
    if (age_s > YOUNG_S)
        usual_s = fmax(USUAL_PERIOD_S * fmax(1, age_s / AGEING_FROM_S), cost_s / BUDGET);
    return fmax(known_or(watch->job->options->interval_s, fmin(usual_s, LONGEST_PERIOD_S)),
                SHORTEST_PERIOD_S);
}

static void take_reading(struct gpu_watch *watch)
{
    const struct gpu_reading *reading = &watch->link.reading;
    struct tree *tree = watch->job->tree;
    double time_s = fmin(reading->clock_s - watch->job->launch_s, watch->now_s);
    double since_s = watch->has_reading ? time_s : watch->started_s;
    gpu_owners_test_pids(&watch->owners, reading);
    array_each (device, &reading->devices) {
        struct gpu_occupancy occupancy = gpu_owners_of(&watch->owners, *device);
        if (!occupancy.is_unknown || may_use_gpus(watch))
            gpu_rows_add(&watch->rows, *device, &occupancy, since_s, time_s);
        array_free(&occupancy.holdings);
    }
    recorder_fact(watch->recorder, FACT_GPU_STATE,
                  watch->driver.found == GPU_DRIVER_OTHER ? GPU_STATE_OTHER_MAKE
                                                          : GPU_STATE_MEASURED);
    watch->due_s = watch->asked_s + period(watch, reading->cpu_s - tree->helpers_cpu_s);
    tree->helpers_cpu_s = reading->cpu_s;
    tree->helpers_bytes = reading->peak_bytes;
    watch->has_reading = true;
}

static void await_answer(struct gpu_watch *watch, double patience_s)
{
    enum gpu_answer answer = gpu_link_receive(&watch->link);
    if (answer == GPU_ANSWER_PENDING) {
        if (!watch->is_overdue && watch->now_s - watch->asked_s > patience_s) {
            watch->is_overdue = true;
            interrupt(watch, "reading them did not return");
        }
        return;
    }
    watch->stage = answer == GPU_ANSWER_READING ? WAITING : ENDED;
    watch->lacks_driver = answer == GPU_ANSWER_NO_DRIVER;
    /* Parts of it are from before the hang. The next one is due already. */
    if (answer == GPU_ANSWER_READING && watch->is_overdue)
        watch->is_overdue = false;
    else if (answer == GPU_ANSWER_READING)
        take_reading(watch);
    /* An MPI that is built for CUDA maps its library on machines without a GPU too. */
    else if (answer == GPU_ANSWER_NO_DRIVER && !watch->is_expected)
        recorder_fact(watch->recorder, FACT_GPU_STATE, NAN);
    else
        interrupt(watch, watch->link.failure);
}

static double state_without_driver(const struct gpu_watch *watch)
{
    if (!watch->is_expected || watch->driver.is_blind)
        return NAN;
    return watch->driver.found == GPU_DRIVER_OTHER ? GPU_STATE_OTHER_MAKE : GPU_STATE_UNUSED;
}

static void sample_gpu(void *context, double now_s)
{
    struct gpu_watch *watch = context;
    watch->now_s = now_s;
    if (watch->stage != ENDED)
        driver_watch_look(&watch->driver, watch->job->tree);
    if (watch->stage == WATCHING &&
        (watch->job->options->gpu || watch->driver.found == GPU_DRIVER_NVIDIA))
        start(watch);
    if (watch->stage == WATCHING)
        recorder_fact(watch->recorder, FACT_GPU_STATE, state_without_driver(watch));
    if (watch->stage == ASKED)
        await_answer(watch, watch->has_reading ? GPU_PATIENCE_S : START_PATIENCE_S);
    /* Ticks are never exactly a period apart. */
    if (watch->stage == WAITING && now_s >= watch->due_s - SHORTEST_PERIOD_S / 10) {
        watch->stage = ASKED;
        watch->asked_s = now_s;
        gpu_owners_note_job(&watch->owners);
        gpu_link_ask(&watch->link);
    }
    if (watch->stage != WATCHING)
        tell_use(watch);
}

static void close_gpu(void *context)
{
    struct gpu_watch *watch = context;
    if (watch->stage == ASKED && watch->asked_s < watch->now_s)
        await_answer(watch, LAST_PATIENCE_S);
    gpu_rows_finish(&watch->rows, watch->now_s);
    if (watch->link.keeper)
        gpu_link_close(&watch->link);
    gpu_owners_deinit(&watch->owners);
    free(watch->driver.folder);
    free(watch);
}

/* It is called at every tick, and keeps its own pace. */
const struct source gpu_source = {
    .name = "GPU", .open = open_gpu, .sample = sample_gpu, .close = close_gpu};
