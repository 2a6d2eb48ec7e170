/* Follows the network namespace of the job's first process, and counts it while it is the job's
 * alone. */
#pragma once

#include "proc/traffic/network_namespace.h"
#include "sampler/sources/traffic/network_start.h"
#include "sampler/sources/traffic/tally.h"

struct own_network {
    struct procfs *fs;
    struct job_view job;
    struct tally tally;
    uint64_t namespace; /* where the process was last seen */
    double seen_s;
    struct namespace_files files;
    bool is_counting, has_given_up;
    double census_due_s;
};

void own_network_init(struct own_network *own, struct procfs *fs, const struct job_view *job,
                      struct recorder *recorder);
/* Notices that the process has entered a namespace. */
void own_network_look(struct own_network *own, double now_s);
/* False if the job has no namespace to itself, or no longer. */
bool own_network_read(struct own_network *own, double now_s, bool is_last);
void own_network_deinit(struct own_network *own);
