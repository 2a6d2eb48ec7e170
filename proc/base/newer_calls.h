/* System calls that glibc 2.17 has no functions for, and that an old kernel may lack. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

struct file_status {
    mode_t mode;
    uint64_t inode, links, bytes, blocks;
    struct timespec modified;
    struct timespec made; /* `modified`, where the kernel does not tell */
};

/* What the kernel knows of a file without asking its server. An empty path means `directory`
 * itself. It fails before Linux 4.11. */
bool file_status_cached(int directory, const char *path, struct file_status *out);
/* The same, but where that cannot be had it asks, and so may wait. */
bool file_status_read(int directory, const char *path, struct file_status *out);

/* A file in memory, closed on exec; or -1, as before Linux 3.17. */
int memory_file_create(const char *name);

/* Leaves `out` as it is if the kernel has no random bytes to give at once. */
void random_bytes_try(void *out, size_t length);
