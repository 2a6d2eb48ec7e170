/* Finds the file behind a mapping, and makes sure that it is the one that the process loaded: a
 * library may since have been deleted or replaced, or may lie in another mount namespace. */
#pragma once

#include "proc/procfs.h"
#include "unwind/native/module.h"
#include "unwind/ring.h"

struct mapping {
    uint64_t start, end;
    uint64_t file_start; /* where the ELF header is mapped */
    char *path;
    /* The agent gives a bias and a build id; /proc gives an offset and an inode. */
    bool from_agent;
    uint64_t bias, file_offset, inode;
    unsigned char build_id[BUILD_ID_LIMIT_BYTES];
    size_t build_id_length;
    bool permanent; /* loaded with the program, so that no dlclose removes it */
    bool resolved;
    struct module *module; /* NULL if the file cannot be had */
};

struct module_cache {
    struct procfs *fs;
    struct map by_file, by_build_id;
    struct module *vdso;
};

/* Sets the mapping's module and bias, the first time that it is called. */
void module_cache_resolve(struct module_cache *cache, pid_t pid, struct mapping *mapping);
