/* Counting what is read and written. A descriptor gets its entry in the job's table when it is
 * first used, from its link in /proc, and loses it when it is closed or replaced. So it does not
 * matter how it was opened, or by which program. */
#pragma once

#include "unwind/agent/agent.h"
#include "unwind/file_table.h"

enum { DESCRIPTOR_LIMIT = 65536 };

struct thread_files {
    uint16_t in_call;    /* the entry that the present call is for */
    uint16_t last_read;  /* the entry that it last read from */
    uint64_t new_bytes;  /* read from that since the last sample */
    int64_t patience_ns; /* for how much more CPU time it may be working on those bytes */
};

extern struct file_table *file_table; /* NULL if this process counts nothing */
extern _Atomic uint16_t descriptor_entries[DESCRIPTOR_LIMIT];
extern THREAD_LOCAL struct thread_files thread_files;

/* file_entries.c. Each returns an entry, or 0. They make system calls, so the caller must be busy
 * and have seen that the agent is active. */
uint16_t file_entry_of_descriptor(int descriptor);
/* `name` is relative to the directory's descriptor, as for openat. */
uint16_t file_entry_of_name(int directory, const char *name);
bool file_is_open(int descriptor);
/* Of an open regular file; otherwise 0. */
uint64_t file_size_bytes(int descriptor);
