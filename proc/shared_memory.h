/* The files and System V segments behind shared memory: who holds them, and how full they are.
 * None is ever opened, since a descriptor of ours would keep its memory alive. */
#pragma once

#include "proc/procfs.h"

enum shared_kind {
    SHARED_NOT,     /* an ordinary file, or a private mapping */
    SHARED_NAMED,   /* a file in /dev/shm, perhaps deleted */
    SHARED_UNNAMED, /* a memfd, or MAP_SHARED | MAP_ANONYMOUS */
    SHARED_SEGMENT, /* System V */
};

struct shared_id {
    enum shared_kind kind;
    uint64_t inode; /* a segment's id */
};

/* A readable mapping of a file or of shared memory, or a descriptor that can write the latter. */
struct holding {
    struct shared_id id;
    uint64_t device;
    double offset_bytes, bytes, pss_bytes; /* of a mapping; the last only from `smaps` */
    int descriptor;                        /* -1 for a mapping */
    char *path;                            /* only of a file in /dev/shm that is not deleted */
};
typedef ARRAY(struct holding) holding_array;

struct shared_state {
    double bytes;  /* that are filled */
    double age_s;  /* of a file: since it was made or, before Linux 5.18, last written */
    pid_t creator; /* of a segment */
};

/* Appends from `file`, which is "maps" or the far costlier "smaps". */
void read_mapped_holdings(struct procfs *fs, struct task_id task, const char *file,
                          holding_array *out);
void read_open_holdings(struct procfs *fs, pid_t pid, holding_array *out);
void holdings_free(holding_array *holdings);
#define AUTO_HOLDINGS __attribute__((cleanup(holdings_free)))
/* How much of the mappings' length shows a part of a file for the second time. Sorts them. */
double holdings_repeated_bytes(holding_array *mappings);

/* Each is false if that object is not there. `path` is absolute, or relative to /proc. */
bool read_shared_file(struct procfs *fs, const char *path, uint64_t inode,
                      struct shared_state *out);
bool read_shared_segment(struct procfs *fs, uint64_t id, struct shared_state *out);
/* The shared memory of the whole machine. It costs one quick system call. */
double read_node_shared_bytes(void);
