/* Turns the copies of stacks that agents send into named samples. It keeps the unwinder's picture
 * of each program's code in step with the moment at which each copy was taken. */
#pragma once

#include "sampler/events/router.h"
#include "unwind/unwind.h"

struct running_sample {
    pid_t pid, tid;
    long process;  /* its row */
    double time_s; /* on clock_now */
    double cpu_s;
    uint32_t file_entry, file_flags;
    struct named_stack stack; /* empty if it was torn */
};

struct running {
    struct router *router;
    const struct unwinder_interface *interface;
    struct unwinder *unwinder;
    void *context;
    void (*sampled)(void *context, const struct running_sample *sample);
};

/* Becomes the router's stack listener. */
void running_listen(struct running *running);
/* For a record whose stack is named later, if at all: the first as it arrives, and the second with
 * `in` at its struct sample. The stack is empty if it was torn or damaged. */
void running_note(const struct running *running, struct agent_program *program,
                  const struct record *record);
struct named_stack running_name_earlier(const struct running *running,
                                        struct agent_program *program, const struct record *record,
                                        struct cursor in);
