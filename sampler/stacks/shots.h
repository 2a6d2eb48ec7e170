/* Writes stack samples as rows, each distinct frame and stack once. */
#pragma once

#include "sampler/redact.h"
#include "unwind/unwind.h"
#include "writer/recorder.h"

struct shots {
    struct recorder *recorder;
    struct map frame_rows, stack_rows; /* each plus one */
    struct names files;
};

struct shot {
    double start_s, end_s, seconds;
    long process, stack, file;
    pid_t tid;
    enum activity activity;
    unsigned flags;
};

long shots_stack(struct shots *shots, struct named_stack stack);
/* NO_ROW once there are too many. */
long shots_file(struct shots *shots, const struct secrets *secrets, const char *path);
void shots_write(struct shots *shots, const struct shot *shot);
