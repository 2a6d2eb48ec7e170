/* The sampling thread: it keeps the clock, and owns the tree, the stacks and the recorder until it
 * has finished. */
#pragma once

#include "proc/base/wakeup.h"
#include "sampler/info/tree_facts.h"
#include "sampler/launch/job.h"
#include "sampler/memory/kill_watch.h"
#include "sampler/memory/pss_scan.h"
#include "sampler/options.h"
#include "sampler/processes/socket_watch.h"
#include "sampler/software/watch.h"
#include "sampler/sources/schedule.h"
#include "sampler/stacks/stacks.h"

struct monitor {
    const struct options *options;
    struct job *job;
    struct procfs *fs;
    struct recorder *recorder;
    struct stacks *stacks; /* NULL without --stacks */
    struct tree tree;
    struct socket_watch sockets;
    struct pss_scanner scanner;
    struct kill_watch kills;
    struct software_watch software;
    union cell row[TREE_COLUMNS]; /* the tree's last */
    struct tree_facts facts;
    struct source_schedule sources;
    double next_tick_s;

    pthread_t thread;
    struct wakeup wakeup;
    double ticked_s, hurry_until_s, hurried_cpu_s;
    bool hurried;
    atomic_bool marked, stop_asked;
    atomic_bool running;
    atomic_bool finished; /* the last rows are written, and the tree may be looked at */
};

void monitor_init(struct monitor *monitor, const struct options *options, struct job *job,
                  struct procfs *fs, struct recorder *recorder);
/* Says that the job has marked this moment, which is worth a sample. */
void monitor_hurry(struct monitor *monitor);
/* Call it after the launch, so that the job keeps its own limit, and before any thread is made. */
void monitor_claim_descriptors(struct procfs *fs);
/* `tree` and `sources` must be set up. Without a thread to be had, `running` stays false. */
void monitor_start(struct monitor *monitor);
/* Says that a child may have ended. */
void monitor_wake(struct monitor *monitor);