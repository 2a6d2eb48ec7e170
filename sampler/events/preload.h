/* Gets the agent into the job, and says why it is not there when it is not. */
#pragma once

#include "proc/activity.h"
#include "proc/procfs.h"

/* False if the command's loader would complain of the agent, or fail. */
bool preload_suits(const char *command);
/* Replaces `*environment` by a copy that loads the agent of that name and points it to the ring.
 * Only the builds for --heap need the `command`. */
MUST_CHECK struct error *preload_add_agent(struct procfs *fs, const char *name, const char *command,
                                           char *const **environment, const char *ring_address);
/* What about a live process's program keeps the agent out, or `otherwise` if nothing does. GAP_NONE
 * if the process has gone. */
enum stack_gap preload_obstacle(struct procfs *fs, pid_t pid, enum stack_gap otherwise);
/* Whether a live process was started with the variables that load the agent. */
bool preload_was_asked_for(struct procfs *fs, pid_t pid);
