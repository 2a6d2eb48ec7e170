/* Follows the programs that the agents announce, and hands each record in the ring to whoever
 * listens for its kind. It knows nothing of stacks, and needs no unwinder. */
#pragma once

#include "proc/base/cursor.h"
#include "proc/base/map.h"
#include "proc/base/text.h"
#include "proc/procfs.h"
#include "sampler/events/door.h"
#include "sampler/events/ring_reader.h"
#include "sampler/events/thread_ids.h"

/* One program in one process, from the agent's hello until its exec or exit. */
struct agent_program {
    uint64_t token;
    pid_t pid;
    pid_t inner_pid; /* in a pid namespace of its own; otherwise 0 */
    struct thread_ids thread_ids;
    long row; /* in the table of processes */
    bool ended;
    enum stand_down_reason stood_down; /* the last that it gave, unchecked; or 0 */
    struct running_program *running;   /* belongs to the stack listener */
    struct ledger *ledger;             /* belongs to the heap listener */
};

/* A program, or a fork of one, in which the agent has started. */
struct announcement {
    uint64_t token;
    pid_t pid, parent_pid, inner_pid;
    double time_s;        /* on clock_now */
    uint64_t stack_start; /* within a few words of what /proc shows for this program */
    bool forked;
    bool superseded; /* the process has gone on to another program since */
    text_array *words;
    const struct agent_program *parent; /* of a fork, if it is still known */
};

struct process_listener {
    void *context;
    /* Returns the program's row. */
    long (*announced)(void *context, const struct announcement *announcement);
    /* The agent in that process sends no more. The reason is as the job left it, unchecked. */
    void (*stood_down)(void *context, pid_t pid, enum stand_down_reason reason);
    /* Takes RECORD_USAGE and RECORD_REAPED. May be NULL. */
    void (*reported)(void *context, const struct agent_program *program,
                     const struct record *record);
};

/* All zero without stacks. */
struct stack_listener {
    void *context;
    void (*started)(void *context, struct agent_program *program,
                    const struct announcement *announcement);
    void (*modules)(void *context, struct agent_program *program, const struct record *record);
    /* With `may_defer`, it can return false to be given the record again in the next drain. */
    bool (*sample)(void *context, struct agent_program *program, const struct record *record,
                   bool may_defer);
    void (*forgotten)(void *context, struct agent_program *program);
};

/* All zero without --heap. */
struct heap_listener {
    void *context;
    void (*started)(void *context, struct agent_program *program,
                    const struct announcement *announcement);
    /* Takes the records of heap_records.h. */
    void (*record)(void *context, struct agent_program *program, const struct record *record);
    /* These two come before the unwinder forgets some of the program's code, and all of it. */
    void (*unloading)(void *context, const struct agent_program *program);
    void (*forgotten)(void *context, struct agent_program *program);
};

/* Set the first four members, and the rest to zero. Until `reader` is made, a drain does nothing.
 */
struct router {
    struct procfs *fs;
    struct process_listener processes;
    struct stack_listener stacks;
    struct heap_listener heap;
    struct ring_reader reader;
    struct door door;

    ARRAY(struct agent_program *) programs;
    struct map by_token, by_pid;
    double next_sweep_s;
    size_t next_sweep_count;
    double orphan_samples; /* from programs whose hello was lost */
    record_array deferred;

    /* The drain in progress. */
    record_array batch;
    size_t next;
    uint32_t unloads[RING_BUCKETS]; /* as they were before the records were taken */
};

/* Hands out what the agents have sent. After the `last` call they go quiet. */
void router_drain(struct router *router, bool last);
/* For a listener: the next record of that kind in this drain, from the same process; or NULL. */
const struct record *router_upcoming(const struct router *router, enum record_kind kind, pid_t pid);
/* For a listener: whether the process may have unmapped code since this drain began. */
bool router_unloaded_since(const struct router *router, pid_t pid);
/* How many records found the ring full, or came from no known program. */
double router_dropped(const struct router *router);

static inline struct cursor record_payload(const struct record *record)
{
    return cursor_over(record + 1, record->length - sizeof *record);
}

static inline double record_time_s(const struct record *record)
{
    return (double)record->time_ns / 1e9;
}
