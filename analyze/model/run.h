/* One run opened for questions, with the part of it that the user asked about. */
#pragma once

#include "analyze/model/window.h"
#include "analyze/request.h"
#include "analyze/store/entry.h"
#include "proc/base/map.h"
#include "writer/recording.h"
#include "writer/reduce/phases.h"
#include "writer/summary/summary.h"

/* The columns from the first up to, but not including, the second. */
#define COLUMNS_BETWEEN(first, end) (COLUMN(end) - COLUMN(first))
#define MEMORY_COLUMNS COLUMNS_BETWEEN(METRIC_MEMORY, METRIC_THREADS)

/* CPU clocks advance in ticks, and are not all read at one instant, so a rate over less time than
 * this can be well above the truth. */
#define SHORTEST_RATE_S 0.05

struct run_process {
    int pid;
    long parent;
    const char *role;
    bool chosen; /* by --role */
};

struct run {
    struct recording recording;
    json_t *summary;
    double wall_s;
    window window;
    bool narrowed;                   /* in time */
    bool folded;                     /* its stack samples were merged over stretches of time */
    const char *role;                /* the glob, or NULL */
    struct own_code_wishes own_code; /* borrowed from the request */
    bool has_processes;
    ARRAY(struct run_process) processes;
    struct names roles;
};

/* Opens the run that `text` names, applies --from, --to, --phase, --span and --role, and passes its
 * warnings on to the answer. A zeroed run may be closed, and so may one that failed to open. */
MUST_CHECK struct error *run_open(struct run *run, const char *text, const struct request *request,
                                  struct answer *answer);
/* With nothing narrowed. */
MUST_CHECK struct error *run_open_whole(struct run *run, const struct entry *entry);
void run_close(struct run *run);
#define AUTO_RUN __attribute__((cleanup(run_close)))

/* From the first moment of its window to the last. */
struct stretch run_extent(const struct run *run);
/* Fills `processes`, once. */
MUST_CHECK struct error *run_load_processes(struct run *run);
/* The process in a row's cell, or NULL. */
const struct run_process *run_process_at(const struct run *run, union cell cell);
/* Whether --role lets that process's rows count. */
bool run_counts_process(const struct run *run, union cell cell);
/* `out` must be deinitialised, even after a failure. NAN: the threshold that it was recorded with.
 */
MUST_CHECK struct error *run_phases(const struct run *run, double idle_below_percent,
                                    struct phases *out);
/* Appends the stretches of one kind of phase. */
MUST_CHECK struct error *run_phase_window(const struct run *run, enum phase_kind kind,
                                          double idle_below_percent, window *out);
/* "NAME (ID)", and what it was narrowed to. */
void run_add_title(const struct run *run, const struct request *request, const char *subject,
                   struct answer *answer);
/* Whether it is one of several ranks of a job. */
bool run_is_rank(const struct run *run);
/* Such a run has totals, and no samples. */
bool run_is_imported(const struct run *run);
