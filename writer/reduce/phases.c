#include "writer/reduce/phases.h"

#include <math.h>

#define WINDOW_S 1.0
/* "Next to no file I/O": room for a log line and a heartbeat. */
#define QUIET_SYSCALL_BYTES_PER_S MIB
#define QUIET_STORAGE_BYTES_PER_S (256 * KIB)
/* A job that wants a CPU and gets none is starved, not idle. */
#define QUIET_RUNQUEUE_SHARE 0.5
/* Some file systems make a thread wait without showing it as stalled. */
#define QUIET_FILE_WAIT_SHARE 0.1
/* A job that is idle for less of its run has paused, and need not have settled. */
#define SETTLED_IDLE_SHARE 0.1
/* Rates of CPU use within this factor may be the same work. */
#define SAME_WORK_FACTOR 1.5
/* If it may have worked unseen for more of its idle time, how long it was idle is unknown. */
#define DOUBTFUL_SHARE 0.25

const char *const phase_names[PHASE_KINDS] = {"startup", "busy", "idle"};

void phases_init(struct phases *phases, double idle_below_percent)
{
    *phases = (struct phases){.idle_below = idle_below_percent / 100};
}

void phases_deinit(struct phases *phases)
{
    array_free(&phases->found);
    array_free(&phases->window);
}

/* Unknown I/O or waiting is no evidence of work, but where CPU time or the state of the threads is
 * unknown, nothing can be called idle. */
static bool quiet(const struct phases *phases, const struct phase_point *from,
                  const struct phase_point *to)
{
    double length_s = to->time_s - from->time_s;
    return to->cpu_s - from->cpu_s < phases->idle_below * length_s && to->stalls == from->stalls &&
           !(to->gpu_s - from->gpu_s > QUIET_GPU_SHARE * length_s) &&
           !(to->io_wait_s - from->io_wait_s > QUIET_FILE_WAIT_SHARE * length_s) &&
           !(to->runqueue_wait_s - from->runqueue_wait_s > QUIET_RUNQUEUE_SHARE * length_s) &&
           !(to->syscall_bytes - from->syscall_bytes > QUIET_SYSCALL_BYTES_PER_S * length_s) &&
           !(to->tcp_bytes - from->tcp_bytes > QUIET_SYSCALL_BYTES_PER_S * length_s) &&
           !(to->storage_bytes - from->storage_bytes > QUIET_STORAGE_BYTES_PER_S * length_s);
}

/* CPU time beyond what idling may use, as a running total. Work lies where it rises. */
static double excess(const struct phases *phases, const struct phase_point *point)
{
    return point->cpu_s - phases->idle_below * point->time_s;
}

static void account(struct phases *phases, enum phase_kind kind, const struct phase_point *until)
{
    const struct phase_point *from = &phases->accounted;
    if (until->time_s <= from->time_s)
        return;
    *array_push(&phases->found) = (struct phase){kind,
                                                 from->time_s,
                                                 until->time_s,
                                                 until->cpu_s - from->cpu_s,
                                                 until->wakeups - from->wakeups,
                                                 until->doubtful_s - from->doubtful_s,
                                                 until->gpu_doubtful_s - from->gpu_doubtful_s};
    phases->accounted = *until;
}

static double cpu_rate(const struct phase_point *from, const struct phase_point *to)
{
    return (to->cpu_s - from->cpu_s) / (to->time_s - from->time_s);
}

/* A sample that is quiet for far longer than a window is idle, whatever its neighbours use. */
static bool holds_burst(const struct phase_point *from, const struct phase_point *to, double usual)
{
    return to->time_s - from->time_s < 1.5 * WINDOW_S && cpu_rate(from, to) > 2 * usual;
}

static void close_stretch(struct phases *phases)
{
    if (!phases->open)
        return;
    phases->open = false;
    struct phase_point start = phases->start, end = phases->end;
    /* The sample at an edge may hold the last or first moment of a burst. */
    if (phases->before_end.time_s - phases->after_start.time_s >= WINDOW_S) {
        double usual = cpu_rate(&phases->after_start, &phases->before_end);
        if (holds_burst(&start, &phases->after_start, usual))
            start = phases->after_start;
        if (holds_burst(&phases->before_end, &end, usual))
            end = phases->before_end;
    }
    if (end.time_s - start.time_s < WINDOW_S)
        return;
    account(phases, phases->found.count ? PHASE_BUSY : PHASE_STARTUP, &start);
    account(phases, PHASE_IDLE, &end);
}

static void take_quiet_window(struct phases *phases)
{
    const struct phase_point *points = phases->window.items;
    size_t count = phases->window.count, first = 0, last = count - 1;
    for (size_t i = 1; i + 1 < count; i++) {
        if (excess(phases, &points[i]) > excess(phases, &points[first]))
            first = i;
        if (excess(phases, &points[i]) < excess(phases, &points[last]))
            last = i;
    }
    bool continues = phases->open && (points[0].time_s < phases->reach_s ||
                                      points[first].time_s <= phases->end.time_s);
    if (!continues) {
        close_stretch(phases);
        phases->open = true;
        phases->start = points[first];
        phases->after_start = points[first + 1];
    }
    if (!continues || points[last].time_s > phases->end.time_s) {
        phases->end = points[last];
        phases->before_end = points[last - 1];
    }
    phases->reach_s = points[count - 1].time_s;
}

void phases_add(void *context, enum table_id table, const union cell *row)
{
    struct phases *phases = context;
    const struct phase_point *previous = phases->window.count ? array_last(&phases->window) : NULL;
    if (table != TABLE_TREE || !isfinite(row[TREE_TIME].number) ||
        (previous && row[TREE_TIME].number <= previous->time_s))
        return;
    struct phase_point point = {
        .time_s = row[TREE_TIME].number,
        .cpu_s = row[METRIC_CPU].number,
        .wakeups = row[METRIC_VOLUNTARY_SWITCHES].number,
        .runqueue_wait_s = row[METRIC_RUNQUEUE_WAIT].number,
        .syscall_bytes = row[METRIC_SYSCALL_READ].number + row[METRIC_SYSCALL_WRITE].number,
        .storage_bytes = row[METRIC_STORAGE_READ].number + row[METRIC_STORAGE_WRITE].number,
        .io_wait_s = row[TREE_IO_WAIT].number,
        .stalls = (previous ? previous->stalls : 0) + (row[METRIC_STALLED_THREADS].number != 0),
    };
    if (previous) {
        double step_s = point.time_s - previous->time_s;
        point.tcp_bytes = previous->tcp_bytes + known_or(row[TREE_TCP_RATE].number, 0) * step_s;
        double gpu_use = known_or(row[TREE_GPU_LEAST].number, 0);
        bool may_use_gpu = row[TREE_GPU_MOST].number > fmax(gpu_use, QUIET_GPU_SHARE);
        bool may_stream = row[TREE_UNCOUNTED_STREAMS].number > 0;
        point.gpu_s = previous->gpu_s + gpu_use * step_s;
        point.doubtful_s = previous->doubtful_s + (may_stream || may_use_gpu ? step_s : 0);
        point.gpu_doubtful_s = previous->gpu_doubtful_s + (may_use_gpu ? step_s : 0);
    }
    *array_push(&phases->window) = point;
    while (phases->window.count > 2 && point.time_s - phases->window.items[1].time_s >= WINDOW_S)
        array_remove(&phases->window, 0);
    const struct phase_point *oldest = phases->window.items;
    if (point.time_s - oldest->time_s >= WINDOW_S && quiet(phases, oldest, &point))
        take_quiet_window(phases);
}

/* All the phases of a kind as one, from 0 to their total length. */
static struct phase sum_of(const struct phases *phases, enum phase_kind kind)
{
    struct phase sum = {kind};
    array_each (phase, &phases->found) {
        if (phase->kind != kind)
            continue;
        sum.end_s += phase->end_s - phase->start_s;
        sum.cpu_s += phase->cpu_s;
        sum.wakeups += phase->wakeups;
        sum.doubtful_s += phase->doubtful_s;
        sum.gpu_doubtful_s += phase->gpu_doubtful_s;
    }
    return sum;
}

static bool is_same_work(const struct phase *a, const struct phase *b)
{
    double ratio = (a->cpu_s / a->end_s) / (b->cpu_s / b->end_s);
    return ratio < SAME_WORK_FACTOR && ratio > 1 / SAME_WORK_FACTOR;
}

/* Whether the first idle stretch is only a dip in steady work: the job goes on as before and is
 * hardly ever idle, or it hovers about the threshold. */
static bool startup_is_steady_work(const struct phases *phases)
{
    struct phase startup = sum_of(phases, PHASE_STARTUP), busy = sum_of(phases, PHASE_BUSY),
                 idle = sum_of(phases, PHASE_IDLE);
    bool resumes = busy.end_s >= WINDOW_S && is_same_work(&startup, &busy);
    bool hovers = startup.cpu_s > phases->idle_below * startup.end_s / SAME_WORK_FACTOR &&
                  is_same_work(&startup, &idle);
    return hovers || (resumes && idle.end_s < SETTLED_IDLE_SHARE * phases->accounted.time_s);
}

void phases_finish(struct phases *phases)
{
    close_stretch(phases);
    if (phases->window.count)
        account(phases, PHASE_BUSY, array_last(&phases->window));
    struct phase *first = phases->found.items;
    if (phases->found.count && first->end_s >= WINDOW_S && startup_is_steady_work(phases))
        first->kind = PHASE_BUSY;
}

struct idle_figures phases_idle_figures(const struct phases *phases)
{
    struct phase idle = sum_of(phases, PHASE_IDLE);
    double share = phases->found.count ? idle.end_s / phases->accounted.time_s : NAN;
    struct idle_figures figures = {NAN, share, NAN, NAN, share};
    if (idle.end_s == 0)
        return figures;
    figures.cpu_percent = 100 * idle.cpu_s / idle.end_s;
    figures.wakeups_per_s = idle.wakeups / idle.end_s;
    figures.may_use_gpu = idle.gpu_doubtful_s > idle.doubtful_s / 2;
    const struct phase *first = phases->found.items;
    if (idle.doubtful_s > DOUBTFUL_SHARE * idle.end_s)
        figures.share = NAN;
    else if (first->kind != PHASE_BUSY)
        figures.startup_s = first->kind == PHASE_STARTUP ? first->end_s : first->start_s;
    return figures;
}

struct idle_figures phases_idle_figures_so_far(const struct phases *phases)
{
    struct phases ended = *phases;
    memset(&ended.found, 0, sizeof ended.found);
    array_each (phase, &phases->found)
        *array_push(&ended.found) = *phase;
    phases_finish(&ended);
    struct idle_figures figures = phases_idle_figures(&ended);
    array_free(&ended.found);
    return figures;
}
