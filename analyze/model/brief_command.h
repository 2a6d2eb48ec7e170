/* Shortens a command line to what tells it from others of its kind: the program and its files. */
#pragma once

#include <stddef.h>

#include "proc/base/allocate.h"

/* Allocated. `command` is quoted as for a shell. "..." stands for what is left out. */
NEVER_NULL char *command_in_brief(const char *command, size_t width);
