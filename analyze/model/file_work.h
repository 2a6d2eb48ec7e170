/* What a stack was doing for a file, judged by its functions' names. */
#pragma once

#include "writer/reduce/profile.h"

enum file_work {
    WORK_NONE,
    WORK_TRANSFER,
    WORK_METADATA, /* finding, opening, listing, making and removing */
    WORK_SYNC,
    WORK_OTHER_CALL,
    WORK_DECOMPRESSING,
    WORK_PARSING,
};

struct stack_work {
    enum file_work call;     /* the system call that it ends in */
    enum file_work decoding; /* what it would be doing with bytes that were just read */
};

/* By stack. Allocated. */
struct stack_work *file_work_by_stack(const struct profile *profile);
