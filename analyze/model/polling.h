/* Recognises CPU time that is likely spent waiting: spin locks, MPI's progress loops, and Python
 * loops that ask again and again whether something is ready. */
#pragma once

#include "analyze/model/weights.h"

struct polling {
    double seconds;
    double mpi_s;               /* the part of it inside MPI */
    double gpu_s;               /* besides: CPU time in calls that wait for a GPU */
    const struct frame *call;   /* the polling call that took most */
    const struct frame *caller; /* the program's own frame above it */
    long stack;                 /* one in which it does */
};

struct polling polling_find(const struct weights *weights);
/* The outermost frame of a path that polls, or the path's length. */
size_t polling_depth(const frame_path *path);
bool frame_is_mpi(const struct frame *frame);
/* A sentence, allocated; NULL if there is too little polling to mention. */
char *polling_describe(const struct weights *weights, const struct polling *polling);
/* The same about spinning for a GPU. */
char *polling_describe_gpu(const struct weights *weights, const struct polling *polling);
