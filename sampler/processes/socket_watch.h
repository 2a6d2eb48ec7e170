/* Watches the job's sockets while it uses little CPU, so that streaming is not taken for idling.
 *
 * TCP is counted. Unix sockets cannot be, so a process is only noted as one that *may* stream: it
 * wakes often, and holds a connection that is not of the kinds that every event loop has. */
#pragma once

#include "sampler/processes/tree_state.h"

struct socket_watch {
    int diagnostics;        /* opened when the job first has a socket */
    double looked_s, cpu_s; /* at the last look, or the last that was passed over */
    double due_s, spent_s;
    double ticked_cpu_s, ran_s;
    bool has_baseline;
    struct map tcp_bytes; /* by inode, plus one */
    struct map listeners;
    double tcp_bytes_per_s, uncounted_streams;
};

void socket_watch_init(struct socket_watch *watch);
void socket_watch_deinit(struct socket_watch *watch);
/* Looks if that is due, and sets the row's columns on sockets from the last look. */
void socket_watch_tick(struct socket_watch *watch, struct tree *tree, union cell row[TREE_COLUMNS]);
