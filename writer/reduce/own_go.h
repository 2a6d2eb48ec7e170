/* A Go program holds its libraries. This takes them out of the user's code. */
#pragma once

#include "writer/reduce/profile.h"

void own_go_mark(const struct profile *profile);
