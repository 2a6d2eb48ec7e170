/* Finds a run's startup, busy and idle phases from the tree's rows, as they arrive.
 *
 * A moment is idle if some window of a second around it is quiet. A window that just reaches into
 * a burst is still quiet, and that sliver can outweigh all of the true idle cost, so each end of a
 * stretch is then pulled back to where the work stops. */
#pragma once

#include "proc/base/array.h"
#include "writer/schema.h"

#define IDLE_BELOW_PERCENT 5.0
/* A job that keeps a GPU busier is at work. */
#define QUIET_GPU_SHARE 0.05

#define PHASE_COLUMNS                                                                              \
    (COLUMN(TREE_TIME) | COLUMN(METRIC_CPU) | COLUMN(METRIC_VOLUNTARY_SWITCHES) |                  \
     COLUMN(METRIC_RUNQUEUE_WAIT) | COLUMN(METRIC_SYSCALL_READ) | COLUMN(METRIC_SYSCALL_WRITE) |   \
     COLUMN(METRIC_STORAGE_READ) | COLUMN(METRIC_STORAGE_WRITE) | COLUMN(METRIC_STALLED_THREADS) | \
     COLUMN(TREE_IO_WAIT) | COLUMN(TREE_TCP_RATE) | COLUMN(TREE_UNCOUNTED_STREAMS) |               \
     COLUMN(TREE_GPU_LEAST) | COLUMN(TREE_GPU_MOST))

enum phase_kind { PHASE_STARTUP, PHASE_BUSY, PHASE_IDLE, PHASE_KINDS };
extern const char *const phase_names[PHASE_KINDS];

struct phase {
    enum phase_kind kind;
    double start_s, end_s, cpu_s, wakeups;
    double doubtful_s;     /* in which it may have streamed over a Unix socket, or used a GPU */
    double gpu_doubtful_s; /* the second alone */
};

/* Running totals at one sample. */
struct phase_point {
    double time_s, cpu_s, wakeups, runqueue_wait_s, syscall_bytes, storage_bytes, stalls, io_wait_s;
    double tcp_bytes, gpu_s, doubtful_s, gpu_doubtful_s;
};

struct phases {
    ARRAY(struct phase) found; /* they tile the run once it is finished */
    double idle_below;         /* of one core */
    ARRAY(struct phase_point) window;
    struct phase_point accounted; /* where `found` ends */
    /* The idle stretch in progress: its ends, the samples next to them, and its untrimmed end. */
    bool open;
    struct phase_point start, after_start, before_end, end;
    double reach_s;
};

void phases_init(struct phases *phases, double idle_below_percent);
/* A row_visitor for the tree's table. */
void phases_add(void *phases, enum table_id table, const union cell *row);
void phases_finish(struct phases *phases);
void phases_deinit(struct phases *phases);

struct idle_figures {
    double startup_s, share, cpu_percent, wakeups_per_s;
    double share_at_most; /* known also where `share` is in doubt */
    bool may_use_gpu;     /* that is the main doubt */
};
struct idle_figures phases_idle_figures(const struct phases *phases);
/* The same before `phases_finish`, as if the run ended now. */
struct idle_figures phases_idle_figures_so_far(const struct phases *phases);
