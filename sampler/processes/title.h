/* The title that a process gives itself by writing over its command line, as with setproctitle.
 * A title may change all the time, so there are limits to how often one is read and to how many
 * roles come of them. */
#pragma once

#include "sampler/processes/tree_state.h"

/* Call it as a program begins, with its words as they were read. */
void title_begin(const struct tree *tree, struct process *process, const text_array *words);
/* Whether the process has a new title; `words` then holds its command line. */
bool title_changed(struct tree *tree, struct process *process, text_array *words);
/* The allocated role for a title that has lost its secrets. NULL once there are too many. */
char *title_role(struct tree *tree, const char *title, const char *fallback);
