/* The variables with which --jit makes Java, Node and Julia name their generated code. */
#pragma once

#include "writer/recorder.h"

/* A copy of the environment that has them too. `folder` is the sweeper's. */
char *const *jit_add_variables(char *const *environment, const char *folder,
                               struct recorder *recorder);
