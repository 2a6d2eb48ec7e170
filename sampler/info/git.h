/* The commit checked out around a directory, read from git's files, since no program may be run. */
#pragma once

/* Allocated, or NULL if there is none. */
char *git_commit(const char *directory);
