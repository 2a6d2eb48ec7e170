/* Reads a thread's stack from outside, with no signal and no agent. A blocked thread stands still,
 * so its stack is exact if it has not run in the meantime. unwind.h describes these functions. */
#pragma once

#include "unwind/unwinder.h"

struct watched *snapshot_start(struct unwinder *unwinder, pid_t pid);
void snapshot_stop(struct watched *watched);
enum snapshot_result snapshot_blocked(struct unwinder *unwinder, struct watched *watched,
                                      struct watched_thread *thread, const struct schedstat *before,
                                      struct thread_snapshot *out);
bool snapshot_running(struct unwinder *unwinder, struct watched *watched,
                      struct watched_thread *thread, struct thread_snapshot *out);
const char *snapshot_name(struct unwinder *unwinder, struct watched *watched,
                          struct watched_thread *thread);
struct task_reading snapshot_tasks(struct unwinder *unwinder, struct watched *watched,
                                   struct watched_thread *thread, const struct schedstat *before,
                                   struct named_stack loop);
