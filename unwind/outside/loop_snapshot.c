#include "unwind/outside/loop_snapshot.h"

#include "proc/base/text.h"
#include "unwind/outside/page_cache.h"
#include "unwind/python/task_list.h"
#include "unwind/python/tasks.h"

/* The last reading points into it. */
struct loop_snapshot {
    struct suspended_tasks tasks;
    ARRAY(struct task_group) groups;
    struct page_cache cache;
};

static void warn_of_many(struct unwinder *unwinder)
{
    AUTO_FREE char *message = text_format(
        "at times a process had over %d asyncio tasks; its waits then show the event loop, and "
        "not the tasks",
        TASK_LIMIT);
    unwinder_warn(unwinder, "tasks-many", "", message);
}

struct task_reading loop_snapshot_take(struct unwinder *unwinder, const struct python *python,
                                       struct runtime_memory memory, struct watched_thread *thread,
                                       struct named_stack loop)
{
    if (!unwinder->loop_snapshot)
        unwinder->loop_snapshot = allocate(1, sizeof *unwinder->loop_snapshot);
    struct loop_snapshot *snapshot = unwinder->loop_snapshot;
    struct python_reader *reader = &unwinder->readers.python;
    struct runtime_memory cached = page_cache_over(&snapshot->cache, memory);
    reader->read = cached.read;
    reader->context = cached.context;
    tasks_clear(&snapshot->tasks);
    snapshot->tasks.pool = &unwinder->pool;
    snapshot->tasks.markers = &unwinder->task_markers;
    snapshot->groups.count = 0;
    if (!tasks_read(reader, python, thread, &snapshot->tasks)) {
        warn_of_many(unwinder);
        return (struct task_reading){TASKS_UNREADABLE};
    }
    size_t loop_depth = tasks_loop_depth(loop);
    array_each (stack, &snapshot->tasks.stacks) {
        for (size_t depth = loop_depth; depth < loop.count; depth++)
            *array_push(&stack->frames) = loop.frames[depth];
        struct named_stack named = {stack->frames.items, stack->frames.count, loop.flags};
        array_each (frame, &stack->frames)
            named.provisional |= naming_is_stand_in(*frame);
        *array_push(&snapshot->groups) =
            (struct task_group){named, stack->wait, stack->count, stack->moved};
    }
    return (struct task_reading){TASKS_READ, snapshot->groups.items, snapshot->groups.count,
                                 snapshot->tasks.task_count};
}
