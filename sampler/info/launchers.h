/* The programs that start the ranks of a parallel job, and the variables by which each is known. */
#pragma once

#include "proc/procfs.h"

/* Texts other than the name are lists of variables, as in variables.h. */
struct launcher {
    const char *name;
    const char *sign; /* set besides `rank`, where launchers share that */
    const char *rank, *ranks, *ranks_on_node;
    /* Shared by the ranks of one launch and by no other. NULL if the job's id is all there is. */
    const char *launch;
    const char *starts_mpi_once; /* set if a rank can call MPI_Init in one process only */
    long first_rank;
    bool is_srun;
};

/* The one that started us as a rank, or NULL. */
const struct launcher *launcher_find(struct procfs *fs);
/* Allocated text that tells one of its launches from another; NULL if nothing does. */
char *launcher_launch(const struct launcher *launcher, struct procfs *fs);
/* The process that started the ranks of this node, or 0 if it cannot be told. */
pid_t launcher_daemon(const struct launcher *launcher, struct procfs *fs);
