/* How far a file of names has been read, while its runtime goes on writing it. */
#pragma once

#include <sys/types.h>

#include "proc/base/file.h"
#include "unwind/generated/code_table.h"

struct growing_file {
    char *name;
    int descriptor;
    off_t offset;
    double whole_s; /* all that was written by then has been read */
    unsigned long last_call;
    bool is_behind, is_abandoned;
};

/* Whether to read on, for a sample of that time. A file gets one turn for each stack. */
static inline bool growing_file_take_turn(struct growing_file *file,
                                          const struct code_process *process, double time_s)
{
    unsigned long call = process->module_cache->call;
    if (file->is_abandoned || file->whole_s >= time_s || file->last_call == call)
        return false;
    file->last_call = call;
    return true;
}

static inline void growing_file_deinit(struct growing_file *file)
{
    descriptor_close(&file->descriptor);
    free(file->name);
}
