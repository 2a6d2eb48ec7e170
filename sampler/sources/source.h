/* A source of series beside the job's processes, such as the node. It declares its series and gives
 * their values; storage, exports and charts follow. docs/architecture.md says how to add one. */
#pragma once

#include <sys/types.h>

#include "proc/allocation.h"
#include "writer/recorder.h"
#include "writer/series_info.h"

struct network_start;
struct options;
struct tree;

/* What a source may know of the job. But for the tree, it does not change. */
struct job_view {
    pid_t root;
    double launch_s; /* on clock_now */
    const struct allocation *allocation;
    const struct network_start *network;
    const struct options *options;
    struct tree *tree; /* as of this tick, and only for a source that does not block */
};

struct source {
    const char *name;
    double period_s; /* at first; it grows to five times that as the run ages */
    bool
        may_block; /* so it has a thread of its own, and a hang or a fault stops only this source */
    /* Declares its series. *state stays NULL where the machine lacks it. An error is a warning. */
    struct error *(*open)(const struct job_view *job, struct recorder *recorder, void **state);
    void (*sample)(void *state, double now_s);
    void (*close)(void *state);
    /* May be NULL. It must not block, and spares a machine that lacks the source a thread. */
    bool (*exists)(void);
};

/* Returns the number by which its values are given. */
long source_declare(struct recorder *recorder, const struct series_info *info);
void source_give(struct recorder *recorder, long series, double now_s, double value);
/* Warns that a source's figures are missing. */
void source_warn_stopped(struct recorder *recorder, const char *name, const char *cause);
