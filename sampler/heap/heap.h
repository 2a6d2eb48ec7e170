/* --heap, as the stack sampler sees it: decides which processes get a snapshot of their holders at
 * each tick, within budgets of CPU time and of rows. */
#pragma once

#include "sampler/processes/tree_state.h"
#include "sampler/stacks/naming_queue.h"
#include "sampler/stacks/running.h"

struct heap;

struct heap *heap_create(struct tree *tree, struct running *running, struct naming_queue *queue);
/* Call it after each tick, with the tree's row. */
void heap_tick(struct heap *heap, const union cell row[TREE_COLUMNS]);
void heap_program_ended(struct heap *heap, struct process *process);
/* Writes the snapshots whose names have come. Returns whether that was all of them. */
bool heap_release(struct heap *heap);
