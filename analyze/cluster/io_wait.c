#include "analyze/cluster/io_wait.h"

#include <math.h>

#include "analyze/model/budget.h"
#include "analyze/model/weights.h"

/* Of the job's time: below it, a rank's stacks are not worth reading. */
#define NOTABLE_SHARE 0.001

static struct error *read_mpi_wait(const struct entry *rank, double *seconds)
{
    AUTO_RUN struct run run;
    TRY(run_open_whole(&run, rank));
    AUTO_WEIGHTS struct weights weights = {0};
    AUTO_BUDGET struct budget budget = {0};
    TRY(weights_start(&run, &weights));
    TRY(budget_read(&run, &weights.profile, &budget));
    *seconds = budget.cause_s[CAUSE_MPI];
    return NULL;
}

/* Without files, a rank would end sooner by its own wait for them. While one rank writes, the rest
 * wait in MPI, so they would also be spared that, up to what the writer waited longer than they. */
static struct error *load_job(struct entry *job)
{
    double most_io_s = NAN, end_s = NAN, end_without_s = NAN;
    array_each (rank, &job->ranks)
        most_io_s = fmax(most_io_s, (*rank)->metrics[METRIC_IO_WAIT]);
    array_each (rank, &job->ranks) {
        double io_s = (*rank)->metrics[METRIC_IO_WAIT], mpi_s = 0;
        if (isnan(io_s))
            continue;
        if (most_io_s - io_s > NOTABLE_SHARE * job->metrics[METRIC_WALL] && (*rank)->has_stacks)
            TRY(read_mpi_wait(*rank, &mpi_s));
        double own_end_s = (*rank)->started_s - job->started_s + (*rank)->metrics[METRIC_WALL];
        end_s = fmax(end_s, own_end_s);
        end_without_s = fmax(end_without_s, own_end_s - io_s - fmin(mpi_s, most_io_s - io_s));
    }
    job->metrics[METRIC_IO_WAIT] = end_s - end_without_s;
    job->metrics[METRIC_WALL_EXCLUDING_IO] =
        job->metrics[METRIC_WALL] - job->metrics[METRIC_IO_WAIT];
    return NULL;
}

struct error *job_io_wait_load(const entry_list *runs)
{
    array_each (job, runs)
        if ((*job)->ranks.count && isnan((*job)->metrics[METRIC_IO_WAIT]))
            TRY(load_job(*job));
    return NULL;
}
