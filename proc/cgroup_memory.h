/* What one cgroup, with those below it, counts against a memory limit, in version 1 or 2, and how
 * long its threads stalled. What cannot be read is NAN. */
#pragma once

/* 1 or 2, or 0 if the directory does not count memory. */
int cgroup_memory_version(const char *directory);
/* The total is far cheaper to read than its parts, the more so from a descriptor that is kept.
 * Returns that descriptor, or -1. */
int cgroup_memory_open_usage(const char *directory, int version);
double cgroup_memory_usage_bytes(int descriptor);
/* The highest total since the cgroup was made. Version 2 has it from Linux 5.19. */
double cgroup_memory_mark_bytes(const char *directory, int version);

struct cgroup_memory {
    double anonymous_bytes;
    double shmem_bytes;  /* shared memory, and files in /dev/shm or another tmpfs */
    double held_bytes;   /* those two, which only swap could relieve it of */
    double cache_bytes;  /* pages of other files, but for the next */
    double locked_bytes; /* those that mlock holds */
    double dirty_bytes;  /* the part of the cache that has not reached storage */
    double kernel_bytes;
    double fixed_kernel_bytes; /* the part of that which is no cache; version 1 does not say */
};

struct cgroup_memory cgroup_memory_read(const char *directory);
/* From the text of memory.stat, which in version 1 leaves out the kernel's. */
struct cgroup_memory cgroup_memory_parse(const char *text);

/* The time in which some thread waited for "memory", "cpu" or "io". Only version 2 has it. */
double cgroup_pressure_s(const char *directory, const char *resource);
double cgroup_pressure_parse(const char *text);

/* The heap and stack that this process adds to its cgroup. */
double cgroup_memory_own_bytes(void);
