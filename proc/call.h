/* What a blocked thread waits for, from the system call that /proc shows it in. */
#pragma once

#include "proc/activity.h"
#include "proc/procfs.h"

struct blocked_call {
    bool running; /* and then nothing else is set */
    long number;  /* -1 outside any call */
    uint64_t arguments[6], stack_pointer, instruction;
};

/* Returns 0 or an errno value. */
int call_read(struct procfs *fs, struct task_id task, struct kept_file *kept,
              struct blocked_call *out);
/* Whether a thread in that state waits for storage. Lustre and FUSE wait in S, as any sleeper does,
 * so that state costs a read or a few; none of them touches the process's memory. */
bool call_is_stalled(struct procfs *fs, struct task_id task, char state);
enum { CALL_MOST_DESCRIPTORS = 16 };
/* The first of the descriptors that the call waits on. Returns their number. */
size_t call_descriptors(struct procfs *fs, struct task_id task, const struct blocked_call *call,
                        int out[CALL_MOST_DESCRIPTORS]);
/* For file I/O, `path` gets the file, where that can be known. */
enum activity call_classify(struct procfs *fs, struct task_id task, const struct blocked_call *call,
                            struct buffer *path);
