/* Takes what agents report of a program's use as it ends, and of a child's as it is reaped. */
#pragma once

#include "sampler/events/lives.h"

void reported_take(struct lives *lives, const struct agent_program *program,
                   const struct record *record);
