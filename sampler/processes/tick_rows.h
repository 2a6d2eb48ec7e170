/* Turns the tree into rows: one for each process that changed, and one for the whole. */
#pragma once

#include "sampler/processes/tree.h"

/* Updates the sampled metrics and TREE_PROCESSES in `row`, which must hold the last tick's, and
 * forgets the processes that ended. The caller completes the row and writes it. */
void tick_rows_write(struct tree *tree, union cell row[TREE_COLUMNS]);
/* Closes the books of the processes that are still alive when recording ends. */
void tick_rows_close(struct tree *tree);
