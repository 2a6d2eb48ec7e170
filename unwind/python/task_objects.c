#include "unwind/python/task_objects.h"

enum {
    TASK_LOOP = 16,
    /* A task begins as a future does, whose length changes even between patch releases. Some flags
     * may follow, and then always what it awaits, its coroutine, its name and its context. */
    WORDS_BEFORE_CONTEXT = 3,
    MOST_FLAG_WORDS = 2,
};

/* Where a task of that type keeps what it awaits, or 0. */
static uint32_t find_members(struct python_reader *reader, uint64_t task, uint64_t task_type)
{
    uint64_t offset = python_instance_size(reader, python_base(reader, task_type));
    for (int flags = 0; offset && flags <= MOST_FLAG_WORDS; flags++, offset += 8) {
        uint64_t type =
            python_type(reader, python_word(reader, task + offset + 8 * WORDS_BEFORE_CONTEXT));
        if (python_type_is_named(reader, type, "_contextvars.Context") ||
            python_type_is_named(reader, type, "Context"))
            return (uint32_t)offset;
    }
    return 0;
}

static bool learn_type(struct python_reader *reader, struct python_task_types *known,
                       uint64_t object, uint64_t type)
{
    uint64_t in_c = python_base_named(reader, type, "_asyncio.Task");
    uint32_t members = in_c ? find_members(reader, object, in_c) : 0;
    if (in_c ? !members : !python_base_named(reader, type, "Task"))
        return false;
    known->task = type;
    known->members = members;
    return true;
}

bool python_task_read(struct python_reader *reader, struct python_task_types *known,
                      uint64_t object, struct python_task *out)
{
    uint64_t type = python_type(reader, object);
    if (!type || (type != known->task && !learn_type(reader, known, object, type)))
        return false;
    if (!known->members) {
        *out = (struct python_task){python_attribute(reader, object, "_loop"),
                                    python_attribute(reader, object, "_coro"),
                                    python_attribute(reader, object, "_name"),
                                    python_attribute(reader, object, "_fut_waiter")};
        return out->loop && out->coroutine;
    }
    uint64_t members[WORDS_BEFORE_CONTEXT] = {0};
    python_fetch(reader, object + known->members, members, sizeof members);
    *out = (struct python_task){python_member(reader, object, TASK_LOOP), members[1], members[2],
                                members[0]};
    return out->coroutine;
}

/* As Task-12 is. From 3.12 such a name is only a number until it is asked for. A task
 * factory in 3.13 leaves "None". */
static bool is_made_up(const char *name)
{
    if (name[0] == 'N' && name[1] == 'o' && name[2] == 'n' && name[3] == 'e' && !name[4])
        return true;
    for (const char *c = "Task-"; *c; c++)
        if (*name++ != *c)
            return false;
    while (*name >= '0' && *name <= '9')
        name++;
    return !*name;
}

static size_t qualified_name_offset(unsigned minor)
{
    if (minor < 10)
        return 56;
    if (minor == 10)
        return 48;
    return minor == 11 ? 40 : 32;
}

void python_task_name(struct python_reader *reader, struct python_task_types *known,
                      const struct python_task *task, char *out)
{
    if (python_copy_text(reader, task->name, out) && !is_made_up(out))
        return;
    uint64_t type = python_type(reader, task->coroutine);
    if (type != known->coroutine && (python_type_is_named(reader, type, "coroutine") ||
                                     python_type_is_named(reader, type, "generator")))
        known->coroutine = type;
    size_t offset = qualified_name_offset(reader->python.layout.minor);
    if (type != known->coroutine ||
        !python_copy_text(reader, python_member(reader, task->coroutine, offset), out))
        memcpy(out, "unnamed", sizeof "unnamed");
}
