/* The machine as a whole, through libproc2. Too slow for the per-process loop, and never in it. */
#pragma once

#include "proc/procfs.h"

struct node_sample {
    double available_bytes, total_bytes;
    double busy_s, io_wait_s, stolen_s; /* summed over all cores, since boot */
    double load;
};

struct node {
    struct meminfo_info *memory;
    struct stat_info *cpu;
};

/* A zeroed `node` is ready for use. What cannot be read is unknown. */
void node_read(struct node *node, struct node_sample *out);
void node_deinit(struct node *node);

struct kinship {
    pid_t pid, parent;
};
typedef ARRAY(struct kinship) kinship_array;

/* Every process that we may see, with its parent: the stand-in for missing `children` files. */
void node_list_processes(struct procfs *fs, kinship_array *out);

/* How far each of the counters of RSS in a process's `status` may be off. From Linux 6.2, a CPU
 * adds its part to the total only once that has reached max(32, 2 × CPUs) pages. */
double node_rss_drift_bytes(struct procfs *fs);

/* Allocated, or NULL. */
char *node_cpu_model(struct procfs *fs);
char *node_boot_id(struct procfs *fs);
