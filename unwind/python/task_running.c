#include "unwind/python/task_running.h"

#include "unwind/python/task_objects.h"

enum {
    HANDLE_CALLBACK = 24, /* slots are in the order of their names */
    WRAPPER_TASK = 16,
    METHOD_SELF = 24,
    TUPLE_LENGTH = 16,
};

/* The functions that run a task, and which of their parameters leads to it. */
static const struct runner {
    char function[16], file[24];
    int32_t entry_line;
    uint8_t parameter;
} runners[] = {
    {"_run", "/asyncio/events.py", PYTHON_ASYNCIO_TASK_LINE, 0},
    {"execute_task", "/dask/local.py", PYTHON_DASK_TASK_LINE, 0},
    {"_run_task", "/distributed/worker.py", PYTHON_DASK_TASK_LINE, 3},
    {"apply_function", "/distributed/worker.py", PYTHON_DASK_TASK_LINE, 4},
};

/* The agent calls none of libc's string functions, which the job may have replaced. */
static const char *end_of(const char *text)
{
    const volatile char *c = text;
    while (*c)
        c++;
    return (const char *)c;
}

static bool are_equal(const char *a, const char *b)
{
    for (; *a && *a == *b; a++)
        b++;
    return *a == *b;
}

static const struct runner *runner_of(const char *function, const char *file)
{
    for (size_t i = 0; i < sizeof runners / sizeof *runners; i++) {
        if (!are_equal(function, runners[i].function))
            continue;
        ptrdiff_t folder = (end_of(file) - file) - (end_of(runners[i].file) - runners[i].file);
        if (folder >= 0 && are_equal(file + folder, runners[i].file))
            return &runners[i];
    }
    return NULL;
}

/* A handle's callback is a method of the task, or one of _asyncio's wrappers around it. */
static bool name_asyncio_task(struct python_reader *reader, struct python_thread *thread,
                              uint64_t handle, char *out)
{
    uint64_t callback = python_member(reader, handle, HANDLE_CALLBACK);
    uint64_t type = python_type(reader, callback);
    struct python_task_types *known = &thread->task_types;
    if (type != known->wrapper && type != known->method) {
        if (python_type_is_named(reader, type, "builtin_function_or_method") ||
            python_type_is_named(reader, type, "method"))
            known->method = type;
        else if (python_type_is_named(reader, type, "TaskStepMethWrapper") ||
                 python_type_is_named(reader, type, "_asyncio.TaskStepMethWrapper") ||
                 python_type_is_named(reader, type, "TaskWakeupMethWrapper"))
            known->wrapper = type;
        else
            return false;
    }
    uint64_t object =
        python_member(reader, callback, type == known->method ? METHOD_SELF : WRAPPER_TASK);
    struct python_task task;
    if (!python_task_read(reader, known, object, &task))
        return false;
    python_task_name(reader, known, &task, out);
    return true;
}

/* A key is a text, or a tuple that begins with one. */
static bool name_dask_task(struct python_reader *reader, uint64_t key, char *out)
{
    if (python_copy_text(reader, key, out))
        return true;
    size_t first_item = reader->python.layout.minor < 14 ? 24 : 32;
    return python_type_is_named(reader, python_type(reader, key), "tuple") &&
           python_member(reader, key, TUPLE_LENGTH) &&
           python_copy_text(reader, python_member(reader, key, first_item), out);
}

static void note_task(struct python_reader *reader, struct python_thread *thread,
                      const struct runner *runner, size_t link)
{
    const struct python_frame entry = {.line = runner->entry_line, .first_line = (int32_t)link};
    if (reader->length + sizeof entry + PYTHON_TEXT_LIMIT_BYTES + 2 > sizeof reader->stack)
        return;
    char *name = (char *)reader->stack + reader->length + sizeof entry;
    uint64_t argument = python_local(reader, reader->links[link].frame, runner->parameter);
    if (runner->entry_line == PYTHON_DASK_TASK_LINE
            ? !name_dask_task(reader, argument, name)
            : !name_asyncio_task(reader, thread, argument, name))
        return;
    memcpy(reader->stack + reader->length, &entry, sizeof entry);
    reader->length = (size_t)((const unsigned char *)end_of(name) + 1 - reader->stack);
    reader->stack[reader->length++] = '\0';
    reader->stack[reader->length++] = '\0';
}

void python_note_tasks(struct python_reader *reader, struct python_thread *thread)
{
    if (thread->ignores_tasks || reader->python.layout.minor > PYTHON_NEWEST_OBJECTS)
        return;
    const char *at = (const char *)reader->stack, *end = at + reader->length, *file = "";
    for (size_t link = 0; link < reader->link_count && at < end; link++) {
        const char *function = at + sizeof(struct python_frame);
        const char *own_file = end_of(end_of(function) + 1) + 1;
        at = end_of(own_file) + 1;
        file = *own_file ? own_file : file;
        const struct runner *runner = runner_of(function, file);
        if (runner)
            note_task(reader, thread, runner, link);
    }
}
