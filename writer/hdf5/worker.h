/* A child process that calls the HDF5 library on our behalf. Private to this folder.
 *
 * The library can crash, loop or allocate without limit on a damaged file, so a command never lets
 * it read one in its own process. The worker has limits on CPU time and memory, and one serves
 * every file until it fails. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "proc/base/buffer.h"
#include "proc/base/error.h"
#include "writer/hdf5/protocol.h"

struct worker {
    pid_t pid; /* 0: there is none */
    int socket;
};

/* Runs in the worker, and answers one request through `worker_send`. */
typedef void worker_service(int socket, const struct read_request *request);

MUST_CHECK struct error *worker_start(struct worker *worker, worker_service *serve);
/* Kills and reaps it, if there is one. */
void worker_stop(struct worker *worker);
/* These two give false if the worker has died, or makes no sense. */
bool worker_ask(const struct worker *worker, const struct read_request *request);
bool worker_receive(const struct worker *worker, const struct read_request *request,
                    struct message *message, struct buffer *bytes);

/* For the worker itself. Each message renews its allowance of CPU time. */
void worker_send(int socket, struct message message, const void *bytes);
