/* --stacks, as the monitor sees it: joins the unwinder's samples to the tree's processes, and
 * accounts for the CPU time that no stack covers. */
#pragma once

#include "sampler/options.h"
#include "sampler/processes/tree.h"

struct stacks;

/* NULL, with a warning, if the unwinder cannot be loaded. Unless it `is_silent`, it says at once
 * when stacks cannot be had. */
struct stacks *stacks_create(struct tree *tree, double hz, bool is_silent);
/* The environment that the job is to have. */
char *const *stacks_environment(struct stacks *stacks, char *const *environment,
                                const struct options *options, double cores);
/* Call it instead for --pid. */
void stacks_attach(struct stacks *stacks);
/* Takes what the agents have sent. Call it before any process is scanned or reaped. */
void stacks_drain(struct stacks *stacks, double now_s);
/* Between a scan and its rows: takes what the processes that it found gone said last. */
void stacks_after_scan(struct stacks *stacks);
/* One round of sampling. Returns when the next is due. */
double stacks_step(struct stacks *stacks, double now_s);
/* Call it after each scan. Returns io_wait_s so far. */
double stacks_tick(struct stacks *stacks);
/* Call it once a tick's rows are written, with the tree's. */
void stacks_after_rows(struct stacks *stacks, const union cell row[TREE_COLUMNS]);
/* Takes the last samples, and records the final counts. */
void stacks_finish(struct stacks *stacks, double now_s);
/* Call it last. It waits, for a limited time, for names that are still loading. */
void stacks_close(struct stacks *stacks);
