/* Needs, with margins, as the lines of a batch script and the reason for each. */
#pragma once

#include "analyze/answer.h"
#include "analyze/capacity/needs.h"

/* Adds an entry to the document's "sbatch", and its sections. `caption` is for people. */
void sbatch_add(const char *name, const char *caption, const struct needs *needs,
                struct answer *answer);
