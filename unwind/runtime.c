#include "unwind/runtime.h"

#include "unwind/python/task_running.h"

static struct python_reader *aim_python(struct runtime_readers *readers,
                                        const struct runtime_thread *thread)
{
    readers->python.read = thread->memory.read;
    readers->python.context = thread->memory.context;
    return &readers->python;
}

static struct runtime_stack read_python(struct runtime_readers *readers,
                                        const union runtime *runtime,
                                        const struct runtime_thread *thread)
{
    struct python_reader *reader = aim_python(readers, thread);
    enum python_status status = python_read(reader, &runtime->python, thread->python);
    python_note_tasks(reader, thread->python);
    return (struct runtime_stack){(enum runtime_status)status, reader->stack, reader->length};
}

static uint64_t place_python(struct runtime_readers *readers, const union runtime *runtime,
                             const struct runtime_thread *thread)
{
    return python_place(aim_python(readers, thread), &runtime->python, thread->python);
}

static struct runtime_stack read_r(struct runtime_readers *readers, const union runtime *runtime,
                                   const struct runtime_thread *thread)
{
    (void)readers;
    return thread->r ? r_read(thread->r, &runtime->r, thread->memory, thread->pid)
                     : (struct runtime_stack){RUNTIME_WHOLE};
}

static uint64_t place_r(struct runtime_readers *readers, const union runtime *runtime,
                        const struct runtime_thread *thread)
{
    (void)readers;
    return thread->r ? r_hash_stack(thread->r, &runtime->r, thread->memory, thread->pid) : 0;
}

static const struct {
    struct runtime_stack (*read)(struct runtime_readers *readers, const union runtime *runtime,
                                 const struct runtime_thread *thread);
    uint64_t (*place)(struct runtime_readers *readers, const union runtime *runtime,
                      const struct runtime_thread *thread);
} methods[RUNTIME_COUNT] = {
    [RUNTIME_PYTHON] = {read_python, place_python},
    [RUNTIME_R] = {read_r, place_r},
};

void runtimes_read(struct runtime_readers *readers, const struct runtimes *runtimes,
                   const struct runtime_thread *thread, struct runtime_stack out[RUNTIME_COUNT])
{
    for (int kind = 0; kind < RUNTIME_COUNT; kind++)
        out[kind] = runtimes->of[kind].address
                        ? methods[kind].read(readers, &runtimes->of[kind], thread)
                        : (struct runtime_stack){RUNTIME_NOT_READ};
}

uint64_t runtimes_place(struct runtime_readers *readers, const struct runtimes *runtimes,
                        const struct runtime_thread *thread)
{
    uint64_t hash = 0;
    for (int kind = 0; kind < RUNTIME_COUNT; kind++)
        if (runtimes->of[kind].address)
            hash += methods[kind].place(readers, &runtimes->of[kind], thread);
    return hash;
}
