/* Turns the ids by which a contained process's threads know themselves into ours. */
#pragma once

#include "proc/base/map.h"
#include "proc/procfs.h"

struct thread_ids {
    struct map outer; /* by inner id, plus one */
    struct map read;  /* the outer ids whose inner ones are known */
};

/* 0 if the thread ended before it could be looked up. */
pid_t thread_ids_outer(struct thread_ids *ids, struct procfs *fs, pid_t pid, pid_t inner_tid);
void thread_ids_deinit(struct thread_ids *ids);
