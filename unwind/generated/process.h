/* A process that may describe its code in files: whose they must be, and where they lie. */
#pragma once

#include "unwind/native/module_cache.h"

struct code_process {
    struct module_cache *module_cache;
    pid_t pid;
    pid_t inner_pid; /* what it calls itself; 0 if it had gone before it was first looked at */
    uid_t owner;
    double started_unix_s;
    uint64_t identity; /* differs for a later process with its pid, and after an exec */
    int temporary;     /* its /tmp, which can be read after it has gone; or -1 */
};

void code_process_init(struct code_process *process, struct module_cache *cache, pid_t pid);
void code_process_deinit(struct code_process *process);
/* A descriptor for a regular file in its /tmp, or -1. Another user's is refused, with a warning. */
int code_process_open_temporary(const struct code_process *process, const char *name);
/* The same for a file that it has mapped. */
int code_process_open_mapped(const struct code_process *process, const struct mapping *mapping);
bool code_process_read(const struct code_process *process, uint64_t address, void *out,
                       size_t length);
/* Warns once for each `subject`, which is a kind of table. */
PRINTF(3)
void code_process_warn(const struct code_process *process, const char *subject, const char *format,
                       ...);
