/* What is known of the shared memory that the job holds. See shared_objects.h. */
#pragma once

#include "proc/shared_memory.h"
#include "sampler/memory/tmpfs_estimate.h"

struct shared_object {
    struct shared_id id;
    char *path;   /* in /dev/shm, or NULL */
    pid_t holder; /* the eldest process that was seen with it */
    double holder_virtual_bytes;
    pid_t opener; /* one that has it open, or 0 */
    int descriptor;
    double mapped_bytes; /* how far into it any mapping reached */
    double bytes;        /* NAN while it is opaque */
    bool foreign;        /* it was made before the job, or by another */
};

struct shared_objects {
    ARRAY(struct shared_object) objects;
    bool has_peers; /* other ranks, which may fill the same objects and have recordings of their own
                     */
    bool look_owed, all_owed; /* at the processes that have run; at all of them */
    bool mixed;               /* some are measured, and some are not */
    double node_bytes, spent_s;
    double dropped_bytes;        /* that processes were seen to let go of */
    struct tmpfs_estimate tmpfs; /* files that are none of the objects */
    double tmpfs_peak_bytes;     /* with the objects that nothing mapped */
    double fresh_node_bytes;     /* the machine's, if it was read since the last estimate; else 0 */
    double ceiling_bytes;        /* the most that the tree may have held, with its opaque objects */
};

static inline void shared_objects_deinit(struct shared_objects *shared)
{
    array_each (object, &shared->objects)
        free(object->path);
    array_free(&shared->objects);
}
