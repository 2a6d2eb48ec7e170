/* What a battery's runs can read through the descriptors that they inherit.
 *
 * Each run reads a redirected file from the same place. A pipe cannot be read twice, and reading it
 * ahead would rob a caller's loop of its lines, so it is only watched. */
#pragma once

#include <sys/types.h>

#include "proc/base/map.h"
#include "sampler/repeat/cautions.h"

struct input_file {
    int descriptor;
    off_t start;
};

struct input_pipe {
    int descriptor, watch;
    int waiting_bytes; /* at the last look */
    bool read_by_run, was_named, reported;
};

struct inputs {
    ARRAY(struct input_file) files;
    ARRAY(struct input_pipe) pipes;
    struct names fifos; /* that commands have named */
    int notifier;
    bool must_go_on;       /* since other ranks would wait for this one */
    bool has_prepare;      /* which may feed a FIFO anew */
    bool may_use_notifier; /* a user has only about 128, so not every rank can take one */
    struct cautions *cautions;
};

/* Set the last four members first. */
void inputs_find(struct inputs *inputs);
/* Call it after the hooks. False, with the reason printed, if the command's input is used up. */
bool inputs_before_run(struct inputs *inputs, const text_array *command);
/* In the run's own process. */
void inputs_rewind(const struct inputs *inputs);
void inputs_after_run(struct inputs *inputs);
