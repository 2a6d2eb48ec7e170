/* The job's processes: finding them, reading them and turning each tick into rows.
 *
 * A tick is `tree_scan` (read what moved), `pss_scan_if_due` and `tick_rows_write`. */
#pragma once

#include "sampler/processes/tree_state.h"

void tree_init(struct tree *tree, struct procfs *fs, struct recorder *recorder,
               const struct secrets *secrets);
void tree_deinit(struct tree *tree);
/* Reads every process that has run since the last scan, finds new ones and settles their totals.
 * Those that ended stay, marked `gone`, until `tree_prune`. */
void tree_scan(struct tree *tree, double now_s);
/* From now on each scan reads all that has run, whatever it costs: for a run's last tick. */
void tree_stop_taking_turns(struct tree *tree);
void tree_prune(struct tree *tree);
/* Reads, between ticks, a process that is known to have just started the program in `words`.
 * NULL if it is gone, or its parent is not in the tree. */
struct process *tree_notice(struct tree *tree, pid_t pid, pid_t parent_pid,
                            const text_array *words);
/* Takes a process out of `by_pid` and closes its files. */
void tree_mark_gone(struct tree *tree, struct process *process);
