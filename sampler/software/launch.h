/* How one program of the job was started, and its files as it sees them. */
#pragma once

#include <sys/stat.h>

#include "proc/base/array.h"
#include "proc/base/buffer.h"

struct launch {
    char *root; /* what leads to its own "/": empty, unless it is in a container */
    char *executable, *directory;
    text_array words, environment; /* the variables are read only for Python */
    /* What was installed after this is not what runs. Infinite, unless we attached to it. */
    double started_unix_s;
};

/* The value of one of its variables; NULL unless it is set and not empty. */
const char *launch_variable(const struct launch *launch, const char *name);
/* A path from its working directory, made absolute and allocated. */
NEVER_NULL char *launch_path(const struct launch *launch, const char *path);
/* The allocated path by which we reach one of its absolute paths. */
NEVER_NULL char *launch_reach(const struct launch *launch, const char *path);
/* Whether that is a regular file. `status` may be NULL. */
bool launch_has_file(const struct launch *launch, const char *path, struct stat *status);
/* The allocated start of a regular file, or NULL. No other kind is opened, since it may be the
 * job's input. */
char *launch_read(const struct launch *launch, const char *folder, const char *name, size_t limit);
/* The allocated rest of the first line that starts with `start`, or NULL. `text` may be NULL. */
char *launch_line_after(const char *text, const char *start);
