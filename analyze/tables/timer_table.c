#include "analyze/tables/timer_table.h"

#include <math.h>

#include "analyze/model/run.h"
#include "analyze/store/jobs.h"
#include "analyze/store/timers.h"

static const struct answer_column columns[] = {
    {"label", "SPAN", CELL_TEXT},
    {"ranks", "RANKS"},
    {"min_s", "MIN", CELL_NUMBER, UNIT_SECONDS},
    {"min_rank", "RANK"},
    {"mean_s", "MEAN", CELL_NUMBER, UNIT_SECONDS},
    {"max_s", "MAX", CELL_NUMBER, UNIT_SECONDS},
    {"max_rank", "RANK"},
    {"imbalance_percent", "OVER MEAN", CELL_CHANGE},
    {"max_host"},
    {"total_s"},
    {"count"},
};

static struct error *add_part(const struct request *request, const struct entry *rank,
                              struct timer_merger *merger)
{
    AUTO_ANSWER struct answer unused;
    answer_init(&unused);
    AUTO_RUN struct run run;
    TRY(run_open(&run, rank->path, request, &unused));
    AUTO_SPANS struct spans spans;
    AUTO_TIMERS timer_list timers = {0};
    TRY(spans_read(&run.recording, &run.window, &spans));
    timers_of_run(run.summary, &spans, true, &timers);
    timer_merger_add(merger, &timers);
    return NULL;
}

/* A rank may lack the span or phase that was asked for, or end before the window. */
static struct error *read_parts(const struct request *request, const struct entry *job,
                                struct answer *answer, struct timer_merger *merger)
{
    AUTO_ERROR struct error *first = NULL;
    size_t failures = 0;
    array_each (rank, &job->ranks) {
        struct error *error = add_part(request, *rank, merger);
        failures += error != NULL;
        if (first)
            free(error);
        else
            first = error;
    }
    if (first && failures == job->ranks.count)
        return error_format("%s", first->message);
    if (first)
        answer_warn(answer, "ranks-left-out", "%zu of %zu ranks are left out: %s", failures,
                    job->ranks.count, first->message);
    return NULL;
}

struct error *timer_table_read(const struct request *request, const struct entry *job,
                               struct answer *answer, timer_list *out)
{
    struct timer_merger merger = {0};
    struct error *error;
    if (request->phase || request->span || isfinite(request->from_s) || isfinite(request->to_s)) {
        error = read_parts(request, job, answer, &merger);
    } else {
        error = timers_load(&job->ranks);
        array_each (rank, &job->ranks)
            timer_merger_add(&merger, &(*rank)->timers);
    }
    *out = timer_merger_take(&merger);
    size_t missing = (size_t)job_size(job) - job->ranks.count, unfinished = 0;
    array_each (rank, &job->ranks)
        unfinished += !(*rank)->complete || (*rank)->failed;
    if (missing)
        answer_warn(answer, "missing-ranks",
                    "%zu of %ld ranks have no recording here, and their marks are left out",
                    missing, job_size(job));
    if (unfinished)
        answer_warn(answer, "failed-runs",
                    "%zu of %ld ranks failed or did not finish, so their times may be too low",
                    unfinished, job_size(job));
    return error;
}

struct section *timer_table_add(struct answer *answer, const char *key, const char *heading,
                                const timer_list *timers, const struct entry *job)
{
    struct section *table = answer_table(answer, key, heading, columns, COUNT_OF(columns));
    array_each (timer, timers) {
        const struct timer_figures *figures = &timer->figures;
        json_t *row = timer_to_json(timer->label, figures);
        const char *host = job ? timers_host_of(job, figures->max_rank) : "";
        json_set_text(row, "max_host", *host ? host : NULL);
        json_set_number(row, "total_s", figures->max_s);
        json_set_number(row, "imbalance_percent", 100 * (figures->max_s / figures->mean_s - 1));
        json_array_append_new(table->rows, row);
    }
    rows_sort(table->rows, "max_s");
    return table;
}
