/* --pid: watching a tree that is running already. Nothing is ever sent to it. */
#pragma once

#include "sampler/launch/job.h"
#include "sampler/processes/tree.h"

/* Refuses a process that is gone or another user's, and gives the command line of any other. */
MUST_CHECK struct error *attach_check(struct procfs *fs, pid_t pid, text_array *command);
/* Call it after the first scan: what the tree has used so far is not part of the run. */
void attach_set_baseline(struct tree *tree);
/* Fills in what GNU time's letters print, since no wait gives it. */
void attach_fill_usage(struct job *job, const json_t *summary);
