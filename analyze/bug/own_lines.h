/* The user's own lines that take the most time, each with its text in full. */
#pragma once

#include "analyze/model/weights.h"

/* Adds nothing if no such line has time worth a mention. */
void own_lines_add(const struct weights *weights, const char *heading, struct answer *answer);
