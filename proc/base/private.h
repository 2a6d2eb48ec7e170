/* The user's own directories for runprof's files. */
#pragma once

#include "proc/base/error.h"

/* $VARIABLE/runprof, else $HOME/IN_HOME/runprof, else NULL. It may not exist yet. */
char *private_directory(const char *variable, const char *in_home);
/* Creates one under $TMPDIR or /tmp that nobody else can write to. */
MUST_CHECK struct error *private_temporary(char **directory);
