#include "sampler/stacks/loop_tasks.h"

#include <math.h>

#include "proc/base/clock.h"
#include "proc/base/units.h"

/* Once readings have used the allowance, they get this share of a core. */
#define ALLOWANCE_S 0.25
#define BUDGET 0.01
#define NOTABLY_STALE_S 0.5
/* A row needs some time, even that of a task which has only wakeups. */
#define LEAST_ROW_S 1e-5
#define SHORTEST_STRETCH_S 0.5
#define STRETCH_SHARE_OF_AGE 0.05
#define LONGEST_STRETCH_S 60.0
#define MOST_ROWS_PER_S 20.0
/* A change among more stacks than this starts no new row. */
enum { FEW_STACKS = 4 };

static bool is_within_budget(const struct stacks *stacks)
{
    return stacks->task_reading_s < ALLOWANCE_S + BUDGET * stacks->tree->now_s;
}

bool loop_tasks_want_reading(const struct stacks *stacks, const struct loop_tasks *tasks)
{
    return tasks->is_stale && is_within_budget(stacks);
}

static void divide(struct stacks *stacks, struct loop_tasks *tasks,
                   const struct task_reading *reading)
{
    enum task_wait first = TASK_WAIT_KINDS;
    double counts[TASK_WAIT_KINDS] = {0}, moved = 0;
    for (size_t i = 0; i < reading->count; i++) {
        const struct task_group *group = &reading->groups[i];
        first = group->wait < first ? group->wait : first;
        counts[group->wait] += (double)group->count;
        moved += (double)group->moved;
    }
    size_t holding = 0;
    tasks->shares.count = tasks->key = 0;
    for (size_t i = 0; i < reading->count; i++) {
        const struct task_group *group = &reading->groups[i];
        struct task_share share = {naming_queue_stack(&stacks->naming_queue, group->stack),
                                   group->wait, (double)group->count};
        if (group->wait == first) {
            share.of_time = share.count / counts[first];
            tasks->key += hash_bytes(&share.stack, sizeof share.stack);
            holding++;
        }
        share.of_wakeups = moved > 0 ? (double)group->moved / moved : share.of_time;
        *array_push(&tasks->shares) = share;
    }
    if (holding > FEW_STACKS)
        tasks->key = 1;
}

static bool only_sleeps(const struct loop_tasks *tasks)
{
    array_each (share, &tasks->shares)
        if (share->of_time > 0)
            return share->wait == TASK_SLEEPS;
    return false;
}

static void warn_if_stale(struct stacks *stacks, const struct loop_tasks *tasks)
{
    if (tasks->shares.count && tasks->read_s + NOTABLY_STALE_S < stacks->tree->now_s)
        recorder_warn(stacks->tree->recorder, "tasks-sparse",
                      "to stay cheap, runprof read asyncio's tasks less often than they changed. "
                      "Each thread's waiting time is as exact as ever; how it divides among tasks "
                      "rests on fewer samples");
}

static enum task_result read_tasks(struct stacks *stacks, struct loop_tasks *tasks,
                                   struct watched *watched, struct watched_thread *thread,
                                   const struct schedstat *before, struct named_stack loop)
{
    double began_s = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
    struct task_reading reading =
        stacks->interface->read_tasks(stacks->unwinder, watched, thread, before, loop);
    if (reading.result != TASKS_CHANGING) {
        divide(stacks, tasks, &reading);
        tasks->read_s = stacks->tree->now_s;
    }
    /* Quiet spells earn the allowance back, but no more than that. */
    stacks->task_reading_s = fmax(stacks->task_reading_s, BUDGET * stacks->tree->now_s) +
                             clock_seconds(CLOCK_THREAD_CPUTIME_ID) - began_s;
    return reading.result;
}

void loop_tasks_take(struct stacks *stacks, struct loop_tasks *tasks, struct watched *watched,
                     struct watched_thread *thread, const struct schedstat *before,
                     const struct thread_snapshot *snapshot, struct stack_sample *wait)
{
    tasks->applies = tasks->is_stale = false;
    if (!snapshot || !snapshot->is_in_event_loop)
        return;
    if (tasks->loop_stack != wait->stack)
        tasks->shares.count = 0;
    tasks->loop_stack = wait->stack;
    if (is_within_budget(stacks)) {
        tasks->is_stale =
            read_tasks(stacks, tasks, watched, thread, before, snapshot->stack) == TASKS_CHANGING;
    } else {
        tasks->is_stale = true;
    }
    tasks->applies = tasks->shares.count > 0;
    if (only_sleeps(tasks))
        wait->activity = ACTIVITY_SLEEP;
}

static uint64_t present_key(const struct loop_tasks *tasks)
{
    return tasks->applies ? tasks->key : 0;
}

bool loop_tasks_continue_row(const struct loop_tasks *tasks)
{
    return tasks->pending_key == present_key(tasks);
}

static struct task_part *part_of(struct task_tally *tally, long stack)
{
    if (!map_number(&tally->positions, (uint64_t)stack)) {
        array_push(&tally->parts)->stack = stack;
        map_set_number(&tally->positions, (uint64_t)stack, tally->parts.count);
    }
    return &tally->parts.items[map_number(&tally->positions, (uint64_t)stack) - 1];
}

static void empty(struct task_tally *tally)
{
    array_free(&tally->parts);
    map_deinit(&tally->positions);
}

void loop_tasks_flush(struct stacks *stacks, struct loop_tasks *tasks)
{
    struct stack_sample row = tasks->suspended_row;
    array_each (part, &tasks->suspended.parts) {
        row.stack = part->stack;
        row.activity = part->activity;
        row.seconds = part->seconds;
        if (row.seconds > 0)
            naming_queue_write(&stacks->naming_queue, &row);
    }
    empty(&tasks->suspended);
}

static bool is_stretch_over(const struct loop_tasks *tasks, double now_s)
{
    double full_s = fmin(fmax(SHORTEST_STRETCH_S, STRETCH_SHARE_OF_AGE * now_s), LONGEST_STRETCH_S);
    return now_s - tasks->suspended_row.start_s >=
           fmax(full_s, (double)tasks->suspended.parts.count / MOST_ROWS_PER_S);
}

static void credit_suspended(struct stacks *stacks, struct loop_tasks *tasks,
                             const struct stack_sample *more)
{
    static const enum activity activities[TASK_WAIT_KINDS] = {[TASK_AWAITS_OUTSIDE] =
                                                                  ACTIVITY_OTHER,
                                                              [TASK_SLEEPS] = ACTIVITY_SLEEP,
                                                              [TASK_AWAITS_SIGNAL] = ACTIVITY_LOCK,
                                                              [TASK_AWAITS_TASKS] = ACTIVITY_CHILD};
    if (is_stretch_over(tasks, more->start_s))
        loop_tasks_flush(stacks, tasks);
    if (!tasks->suspended.parts.count)
        tasks->suspended_row = (struct stack_sample){.start_s = more->start_s,
                                                     .wakeups = NAN,
                                                     .process = more->process,
                                                     .file = NO_ROW,
                                                     .tid = more->tid,
                                                     .is_of_tasks = true};
    tasks->suspended_row.end_s = more->end_s;
    array_each (share, &tasks->shares) {
        struct task_part *part = part_of(&tasks->suspended, share->stack);
        part->activity = activities[share->wait];
        part->seconds += share->count * more->seconds;
    }
}

void loop_tasks_credit(struct stacks *stacks, struct loop_tasks *tasks,
                       const struct stack_sample *more)
{
    tasks->pending_key = present_key(tasks);
    if (!tasks->applies)
        return;
    if (tasks->is_stale)
        warn_if_stale(stacks, tasks);
    array_each (share, &tasks->shares) {
        if (share->of_time == 0 && !(share->of_wakeups * more->wakeups > 0))
            continue;
        struct task_part *part = part_of(&tasks->pending, share->stack);
        part->seconds += share->of_time * more->seconds;
        part->wakeups += share->of_wakeups * more->wakeups;
    }
    credit_suspended(stacks, tasks, more);
}

bool loop_tasks_write(struct stacks *stacks, struct loop_tasks *tasks,
                      const struct stack_sample *row)
{
    double seconds = 0, wakeups = 0;
    array_each (part, &tasks->pending.parts) {
        part->seconds = fmax(part->seconds, LEAST_ROW_S);
        seconds += part->seconds;
        wakeups += part->wakeups;
    }
    /* Wakeups are stored whole, so each part's fraction is carried on to the next. The random
     * start favours none. */
    double wakeups_due = erand48(stacks->random_state), wakeups_given = 0;
    array_each (part, &tasks->pending.parts) {
        struct stack_sample divided = *row;
        wakeups_due +=
            row->wakeups * (wakeups > 0 ? part->wakeups / wakeups : part->seconds / seconds);
        divided.stack = part->stack;
        divided.seconds = row->seconds * part->seconds / seconds;
        divided.wakeups = floor(wakeups_due) - wakeups_given;
        wakeups_given += divided.wakeups;
        stacks->wait_budget.rows++;
        naming_queue_write(&stacks->naming_queue, &divided);
    }
    empty(&tasks->pending);
    return seconds > 0;
}

long loop_tasks_leader(const struct loop_tasks *tasks, long otherwise)
{
    const struct task_part *leader = NULL;
    array_each (part, &tasks->pending.parts)
        if (!leader || part->seconds > leader->seconds)
            leader = part;
    return leader ? leader->stack : otherwise;
}

void loop_tasks_deinit(struct loop_tasks *tasks)
{
    array_free(&tasks->shares);
    empty(&tasks->pending);
    empty(&tasks->suspended);
}
