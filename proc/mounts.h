/* The type of file system that a path is on, by the mount table alone: asking a file server could
 * hang. */
#pragma once

#include "proc/base/array.h"

struct mounted {
    char *point, *type;
};

/* Zeroed, it is our own table, which is read when first asked. */
struct mounts {
    int pid; /* whose table it is */
    ARRAY(struct mounted) list;
    int readings;
};

/* For an absolute path without links, or a pattern for many. NULL if it cannot be told. The text
 * lasts until the next call. */
const char *mounts_type_of(struct mounts *mounts, const char *path);
void mounts_deinit(struct mounts *mounts);
/* Undoes in place what the table does to a path: it writes a space as \040. */
void mounts_unescape(char *text);
