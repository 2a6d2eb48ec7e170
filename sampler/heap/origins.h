/* The stacks that allocated blocks. Each stays a copy until a snapshot needs it, so that blocks
 * that die young are never unwound. */
#pragma once

#include "sampler/stacks/naming_queue.h"
#include "sampler/stacks/running.h"

struct origin {
    unsigned references;
    long stack; /* as naming_queue_stack gives it, once `record` is NULL */
    struct record *record;
    struct agent_program *program;
    struct origins *owner;
    size_t position; /* in `copies` */
};

/* Set the first two members, and the rest to zero. */
struct origins {
    struct running *running;
    struct naming_queue *naming_queue;
    ARRAY(struct origin *) copies;
    size_t copied_bytes;
};

/* Each comes with one reference. The record is a RECORD_HEAP_BEGIN with a stack. */
struct origin *origin_from_record(struct origins *origins, struct agent_program *program,
                                  const struct record *record);
struct origin *origin_from_stack(long stack);
struct origin *origin_keep(struct origin *origin);
/* NULL does nothing. */
void origin_release(struct origin *origin);
long origin_stack(struct origin *origin);
/* Unwinds a program's copies, before the unwinder forgets any of its code. */
void origins_unwind(struct origins *origins, const struct agent_program *program);
