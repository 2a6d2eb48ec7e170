/* Where an agent in a container asks for the ring, and for its pid as the sampler knows it. Only
 * the same user, with the password from the job's environment, gets an answer. */
#pragma once

#include "proc/base/side_thread.h"
#include "proc/procfs.h"
#include "sampler/events/ring_reader.h"

struct door {
    char *name; /* NULL unless it was opened */
    int sockets[2];
    bool has_path, answers;
    int ring_descriptor;
    uint64_t password;
    struct procfs fs; /* its thread's own */
    struct side_thread thread;
};

/* Adds the door to the reader's address. If it cannot be opened, containers go without stacks. */
void door_open(struct door *door, const struct procfs *fs, struct ring_reader *reader);
/* Starts the thread that answers, unless it runs already. `door` must then never be freed. */
void door_answer(struct door *door);
/* Removes the socket's file. */
void door_close(struct door *door);
