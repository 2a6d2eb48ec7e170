/* Joins the programs that agents announce to the tree, including those too brief for it to see. */
#pragma once

#include "sampler/events/lives.h"

/* Returns the program's row in the table of processes. `live` gets the process if it still runs
 * that program, and otherwise NULL. */
long announced_row(struct lives *lives, const struct announcement *announcement,
                   struct process **live);
