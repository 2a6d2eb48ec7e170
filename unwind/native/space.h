/* What code lies where in one process. */
#pragma once

#include "proc/base/cursor.h"
#include "unwind/native/catalog.h"

struct space {
    pid_t pid;
    struct catalog *catalog;
    ARRAY(struct mapping) mappings; /* sorted, and none overlaps */
    struct unw_addr_space *rules;   /* libunwind's cache; the walker makes it */
    bool rules_stale;
    unsigned changes;                /* rises whenever a mapping is added */
    struct interpreter *interpreter; /* what python/detect.c found at `interpreter_changes` */
    unsigned interpreter_changes;
};

void space_deinit(struct space *space);
/* For the child of a fork. */
void space_copy(struct space *to, const struct space *from);
/* Adds the modules of a RECORD_MODULES. */
void space_add_modules(struct space *space, struct cursor list, bool permanent);
/* Adds what /proc shows now through `tid`; with `replace`, forgets whatever it no longer shows. */
bool space_read_maps(struct space *space, pid_t tid, bool replace);
/* Forgets what a dlclose may have removed. */
void space_forget_unloadable(struct space *space);
/* The mapping at an address, with its module looked up; or NULL. */
const struct mapping *space_find(struct space *space, uint64_t address);
