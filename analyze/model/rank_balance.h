/* How the work of a parallel job is spread over its ranks. */
#pragma once

/* Zeroed for a run that is not looked at as part of a job. */
struct rank_balance {
    double count, slowest; /* of those compared; a rank's number */
    /* Wall time outside MPI, and without waiting for a core: the slowest's, and the mean. */
    double most_work_s, mean_work_s;
    double mean_wait_s;                /* of the others, in MPI */
    double allotted_gpus, unused_gpus; /* of the whole job */
};
