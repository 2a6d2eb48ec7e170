/* The versions of a run's programs and of its Python, in words. */
#pragma once

#include "analyze/model/run.h"

/* Adds "Program" and "Python" fields, at least one of each. */
void versions_add(const struct run *run, struct answer *answer);
