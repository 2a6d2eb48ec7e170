/* Writes stack samples as rows, each distinct frame and stack once. */
#pragma once

#include "proc/mounts.h"
#include "sampler/info/redact.h"
#include "sampler/stacks/workers.h"
#include "unwind/unwind.h"
#include "writer/recorder.h"
#include "writer/stack_sample.h"

struct stack_rows {
    struct recorder *recorder;
    const struct secrets *secrets;
    struct map frame_rows, stack_rows; /* each plus one */
    struct map marker_rows;            /* by a hash of the remark; each plus one */
    struct names files;
    struct mounts mounts;
    struct workers workers;
    bool lacks_classes; /* some Python was too old to tell them */
};

long stack_rows_stack(struct stack_rows *rows, struct named_stack stack);
/* For a frame that has changed in place. */
void stack_rows_rename(struct stack_rows *rows, const struct frame *frame);
/* A stack that is only a remark. */
long stack_rows_marker(struct stack_rows *rows, const char *remark);
/* The stack of CPU time that has none. `role` is NULL if the reason is no one program's. */
long stack_rows_gap(struct stack_rows *rows, enum stack_gap gap, const char *role);
/* NO_ROW once there are too many. */
long stack_rows_file(struct stack_rows *rows, const struct secrets *secrets, const char *path);
/* The same with no limit, for the agents' table, which has its own. */
long stack_rows_counted_file(struct stack_rows *rows, const struct secrets *secrets,
                             const char *path);
void stack_rows_write(struct stack_rows *rows, const struct stack_sample *sample);
