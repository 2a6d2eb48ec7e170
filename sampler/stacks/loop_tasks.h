/* Gives an event loop's waits to its suspended tasks.
 *
 * The thread's time is divided among the tasks that hold the loop up, so it adds up as any thread's
 * does. How long each task was suspended goes to a table of its own, where times overlap. */
#pragma once

#include "sampler/stacks/context.h"

/* The tasks in one stack. */
struct task_part {
    long stack;
    enum activity activity;
    double seconds, wakeups;
};

struct task_tally {
    ARRAY(struct task_part) parts;
    struct map positions; /* by stack; plus one */
};

struct task_share {
    long stack;
    enum task_wait wait;
    double count;
    double of_time, of_wakeups; /* each adds up to 1 */
};

/* One thread's. Zeroed at first. */
struct loop_tasks {
    ARRAY(struct task_share) shares; /* as last read */
    long loop_stack;                 /* the thread's own, at that time */
    double read_s;
    bool applies;  /* to the thread's present wait */
    bool is_stale; /* the thread has run since */
    uint64_t key;  /* of those who hold the loop up; a row ends when it changes */

    struct task_tally pending; /* divides the thread's pending row */
    uint64_t pending_key;
    struct task_tally suspended;
    struct stack_sample suspended_row; /* its stretch and its thread */
};

/* After a snapshot that found the thread blocked; NULL if it has no stack. If all that it waits for
 * is asleep, that becomes the activity of `wait`. */
void loop_tasks_take(struct stacks *stacks, struct loop_tasks *tasks, struct watched *watched,
                     struct watched_thread *thread, const struct schedstat *before,
                     const struct thread_snapshot *snapshot, struct stack_sample *wait);
/* Whether a thread that has not run is worth another snapshot. */
bool loop_tasks_want_reading(const struct stacks *stacks, const struct loop_tasks *tasks);

/* Whether the present wait may go on in the pending row. */
bool loop_tasks_continue_row(const struct loop_tasks *tasks);
/* `more` is what the thread's pending row has just been given. */
void loop_tasks_credit(struct stacks *stacks, struct loop_tasks *tasks,
                       const struct stack_sample *more);
/* Writes a row for each stack in place of the thread's one. False if it is no wait of tasks. */
bool loop_tasks_write(struct stacks *stacks, struct loop_tasks *tasks,
                      const struct stack_sample *row);
/* The stack with most of the pending row, or `otherwise`. */
long loop_tasks_leader(const struct loop_tasks *tasks, long otherwise);
/* Writes how long tasks have been suspended. */
void loop_tasks_flush(struct stacks *stacks, struct loop_tasks *tasks);
void loop_tasks_deinit(struct loop_tasks *tasks);
