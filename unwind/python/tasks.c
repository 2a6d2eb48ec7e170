#include "unwind/python/tasks.h"

#include "proc/base/text.h"
#include "unwind/python/coroutines.h"
#include "unwind/python/frames.h"
#include "unwind/python/task_list.h"
#include "unwind/python/task_objects.h"

enum {
    ANCESTOR_LIMIT = 16,
    /* In asyncio.sleep, the local that holds its timer; and there, the slot of its time. */
    SLEEP_TIMER_LOCAL = 4,
    FLOAT_VALUE = 16,
};

/* A chain of awaits, with the marker of its task. */
struct chain {
    frame_list frames;
    enum task_wait wait;
    /* Which local of its innermost frame holds the tasks that it waits for, or their group. */
    enum { CHILDREN_ELSEWHERE, CHILDREN_IN_ARGUMENT, CHILDREN_IN_GROUP } children;
};

struct suspended {
    uint64_t object, awaited, innermost_frame;
    size_t chain;
    size_t parent; /* plus one */
    bool has_children, has_moved;
};

struct survey {
    struct python_reader *reader;
    struct watched_thread *thread;
    struct suspended_tasks *out;
    struct map type_kinds;
    ARRAY(struct chain) chains;
    ARRAY(struct suspended) tasks;
    struct map chain_positions, task_positions, stack_positions; /* each plus one */
    struct map states;                                           /* of the tasks, by address */
};

size_t tasks_loop_depth(struct named_stack stack)
{
    bool is_selecting = false;
    for (size_t depth = 0; depth < stack.count; depth++) {
        const struct frame *frame = stack.frames[depth];
        if (frame->kind != FRAME_PYTHON)
            continue;
        if (is_selecting)
            return text_equal(frame->function, "_run_once") ? depth : 0;
        if (!text_equal(frame->function, "select") || !text_ends_with(frame->file, "/selectors.py"))
            return 0;
        is_selecting = true;
    }
    return 0;
}

static bool find_loop(struct python_reader *reader, struct python_thread *thread,
                      struct event_loop *out)
{
    enum { STEP_LIMIT = 4 };
    struct python_state states[PYTHON_STATE_LIMIT];
    uint64_t frame = python_find_states(reader, thread, states) ? states[0].frame : 0;
    for (int steps = 0, depth = 0; frame && steps < STEP_LIMIT; steps++) {
        size_t length;
        const unsigned char *bytes = python_view_frame(reader, frame, &length);
        if (!python_is_entry(reader, bytes, length) && depth++ == 1) {
            *out = (struct event_loop){python_local(reader, frame, 0), states[0].address, frame};
            return out->object;
        }
        frame = python_field(reader, bytes, length, PYTHON_FRAME_PREVIOUS, 8);
    }
    return false;
}

static bool is_in_asyncio(const struct frame *frame, const char *files)
{
    const char *file = text_basename(frame->file);
    size_t folder = (size_t)(file - frame->file), length = strlen("/asyncio/");
    return folder >= length && text_after(file - length, "/asyncio/") && text_in_list(file, files);
}

static void classify(struct chain *chain)
{
    /* A future that is written in Python has a frame too. */
    if (chain->frames.count && is_in_asyncio(chain->frames.items[0], "futures.py"))
        array_remove(&chain->frames, 0);
    if (!chain->frames.count)
        return;
    const struct frame *innermost = chain->frames.items[0];
    if (is_in_asyncio(innermost, "tasks.py") && text_equal(innermost->function, "sleep")) {
        chain->wait = TASK_SLEEPS;
        /* The time is its caller's, as that of time.sleep is. */
        if (chain->frames.count > 1)
            array_remove(&chain->frames, 0);
    } else if (is_in_asyncio(innermost, "tasks.py") &&
               text_in_list(innermost->function, "wait_for _wait _cancel_and_wait")) {
        chain->children = CHILDREN_IN_ARGUMENT;
    } else if (is_in_asyncio(innermost, "taskgroups.py")) {
        chain->children = CHILDREN_IN_GROUP;
    } else if (is_in_asyncio(innermost, "locks.py queues.py")) {
        chain->wait = TASK_AWAITS_SIGNAL;
    }
}

/* Names the reader's links, unless an earlier task had the same. Returns a position plus one, or 0.
 */
static size_t chain_of(struct survey *survey, const struct frame *marker)
{
    struct python_reader *reader = survey->reader;
    uint64_t key = (uintptr_t)marker;
    for (size_t i = 0; i < reader->link_count; i++) {
        const uint64_t parts[] = {key, reader->links[i].code, reader->links[i].instruction};
        key = hash_bytes(parts, sizeof parts);
    }
    if (map_number(&survey->chain_positions, key))
        return map_number(&survey->chain_positions, key);
    reader->length = reader->last_file = 0;
    if (python_name_links(reader) != PYTHON_WHOLE)
        return 0;
    struct chain *chain = array_push(&survey->chains);
    python_list_frames(survey->out->pool, reader, &chain->frames);
    classify(chain);
    *array_push(&chain->frames) = marker;
    map_set_number(&survey->chain_positions, key, survey->chains.count);
    return survey->chains.count;
}

/* A new sleep's future and timer often lie where the last ones did, but its time is another. */
static uint64_t wake_time_bits(struct python_reader *reader, uint64_t sleep_frame)
{
    enum { SLOTS_FROM_END = 1 };
    uint64_t timer = python_local(reader, sleep_frame, SLEEP_TIMER_LOCAL);
    uint64_t size = python_instance_size(reader, python_type(reader, timer));
    return python_member(reader, python_word(reader, timer + size - 8 * SLOTS_FROM_END),
                         FLOAT_VALUE);
}

static void note_movement(struct survey *survey, struct suspended *task)
{
    struct python_reader *reader = survey->reader;
    const struct chain *chain = &survey->chains.items[task->chain];
    const uint64_t parts[] = {
        task->awaited, task->innermost_frame, (uintptr_t)chain->frames.items[0],
        chain->wait == TASK_SLEEPS ? wake_time_bits(reader, task->innermost_frame) : 0};
    uintptr_t state = hash_bytes(parts, sizeof parts) | 1;
    task->has_moved = map_number(&survey->thread->task_states, task->object) != state;
    map_set_number(&survey->states, task->object, state);
}

static bool is_suspended(struct python_reader *reader, const struct python_task *task)
{
    return task->awaited &&
           !python_type_is_named(reader, python_type(reader, task->awaited), "NoneType");
}

/* Not counting that of a future which is written in Python. */
static uint64_t innermost_frame(struct python_reader *reader)
{
    uint64_t name = python_follow(reader, reader->links[0].code, PYTHON_CODE_NAME);
    bool is_future = reader->link_count > 1 && python_text_equals(reader, name, "__await__");
    return reader->links[is_future ? 1 : 0].frame;
}

static void add_task(struct survey *survey, const struct event_loop *loop, uint64_t object)
{
    struct python_reader *reader = survey->reader;
    struct python_task_types *types = &survey->thread->python.task_types;
    struct python_task task;
    if (!python_task_read(reader, types, object, &task) || task.loop != loop->object ||
        !is_suspended(reader, &task) || map_number(&survey->task_positions, object))
        return;
    char name[PYTHON_TEXT_LIMIT_BYTES];
    python_task_name(reader, types, &task, name);
    coroutine_follow(reader, &survey->type_kinds, task.coroutine);
    size_t chain = chain_of(
        survey, task_marker(survey->out->markers, survey->out->pool, TASK_OF_ASYNCIO, name));
    if (!chain)
        return;
    *array_push(&survey->tasks) = (struct suspended){
        object, task.awaited, reader->link_count ? innermost_frame(reader) : 0, chain - 1};
    map_set_number(&survey->task_positions, object, survey->tasks.count);
    note_movement(survey, array_last(&survey->tasks));
}

/* A task, a collection of tasks, or 0. */
static uint64_t children_of(struct survey *survey, const struct suspended *task)
{
    struct python_reader *reader = survey->reader;
    const struct chain *chain = &survey->chains.items[task->chain];
    if (chain->wait != TASK_AWAITS_OUTSIDE)
        return 0;
    if (map_number(&survey->task_positions, task->awaited))
        return task->awaited;
    uint64_t awaited = task->awaited;
    if (chain->children == CHILDREN_IN_GROUP)
        return python_attribute(reader, python_local(reader, task->innermost_frame, 0), "_tasks");
    if (chain->children == CHILDREN_IN_ARGUMENT)
        awaited = python_local(reader, task->innermost_frame, 0);
    if (python_type_is_named(reader, python_type(reader, awaited), "_GatheringFuture"))
        return python_attribute(reader, awaited, "_children");
    return chain->children == CHILDREN_IN_ARGUMENT ? awaited : 0;
}

static void link_tasks(struct survey *survey)
{
    address_array children = {0};
    size_t links = 0;
    for (size_t i = 0; i < survey->tasks.count && links < (size_t)4 * TASK_LIMIT; i++) {
        struct suspended *parent = &survey->tasks.items[i];
        uint64_t holder = children_of(survey, parent);
        children.count = 0;
        if (holder)
            task_list_items(survey->reader, holder, &children);
        links += children.count;
        array_each (object, &children) {
            size_t position = map_number(&survey->task_positions, *object);
            if (position && position != i + 1) {
                survey->tasks.items[position - 1].parent = i + 1;
                parent->has_children = true;
            }
        }
    }
    array_free(&children);
}

/* Its own chain and those of the tasks that await it. Returns their number. */
static size_t lineage_of(const struct survey *survey, const struct suspended *task,
                         size_t out[ANCESTOR_LIMIT])
{
    size_t count = 0;
    for (; task && count < ANCESTOR_LIMIT;
         task = task->parent ? &survey->tasks.items[task->parent - 1] : NULL)
        out[count++] = task->chain;
    return count;
}

static void count_task(struct survey *survey, const struct suspended *task)
{
    struct suspended_tasks *out = survey->out;
    size_t lineage[ANCESTOR_LIMIT], count = lineage_of(survey, task, lineage);
    uint64_t key = hash_bytes(lineage, count * sizeof *lineage) + task->has_children;
    if (!map_number(&survey->stack_positions, key)) {
        struct suspended_stack *stack = array_push(&out->stacks);
        stack->wait =
            task->has_children ? TASK_AWAITS_TASKS : survey->chains.items[task->chain].wait;
        for (size_t i = 0; i < count; i++)
            array_each (frame, &survey->chains.items[lineage[i]].frames)
                *array_push(&stack->frames) = *frame;
        map_set_number(&survey->stack_positions, key, out->stacks.count);
    }
    struct suspended_stack *stack =
        &out->stacks.items[map_number(&survey->stack_positions, key) - 1];
    stack->count++;
    if (task->has_moved && !task->has_children)
        stack->moved++;
}

static void survey_finish(struct survey *survey)
{
    map_deinit(&survey->thread->task_states);
    survey->thread->task_states = survey->states;
    array_each (chain, &survey->chains)
        array_free(&chain->frames);
    array_free(&survey->chains);
    array_free(&survey->tasks);
    map_deinit(&survey->type_kinds);
    map_deinit(&survey->chain_positions);
    map_deinit(&survey->task_positions);
    map_deinit(&survey->stack_positions);
}

static int ascending(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

bool tasks_read(struct python_reader *reader, const struct python *python,
                struct watched_thread *thread, struct suspended_tasks *out)
{
    python_begin(reader, python, &thread->python);
    struct event_loop loop;
    if (python->layout.minor > PYTHON_NEWEST_OBJECTS || !find_loop(reader, &thread->python, &loop))
        return true;
    address_array objects = {0};
    bool are_few = task_list_all(reader, &loop, &thread->task_registry, &objects);
    if (are_few) {
        struct survey survey = {reader, thread, out};
        /* Tasks that lie together were made together, and so were their coroutines. */
        array_sort(&objects, ascending);
        array_each (object, &objects)
            add_task(&survey, &loop, *object);
        link_tasks(&survey);
        array_each (task, &survey.tasks)
            count_task(&survey, task);
        out->task_count = survey.tasks.count;
        survey_finish(&survey);
    }
    array_free(&objects);
    return are_few;
}

void tasks_clear(struct suspended_tasks *tasks)
{
    array_each (stack, &tasks->stacks)
        array_free(&stack->frames);
    array_free(&tasks->stacks);
    tasks->task_count = 0;
}
