#include "unwind/outside/thread_snapshot.h"

#include <errno.h>

#include "proc/base/clock.h"
#include "proc/base/text.h"
#include "proc/call.h"
#include "proc/namespaces.h"
#include "proc/parse.h"
#include "unwind/generated/tables.h"
#include "unwind/outside/loop_snapshot.h"
#include "unwind/python/tasks.h"
#include "unwind/python/thread_name.h"
#include "unwind/weave.h"

/* Without an agent, nothing announces that a library was unloaded. */
#define MAPS_LIFETIME_S 2.0
#define SHORTEST_MAPS_PERIOD_S 0.05

struct watched {
    struct address_space space;
    double maps_read_s;
    uint32_t unloads;
};

struct watched *snapshot_start(struct unwinder *unwinder, pid_t pid)
{
    struct watched *watched = allocate(1, sizeof *watched);
    watched->space = (struct address_space){.pid = pid, .module_cache = &unwinder->module_cache};
    return watched;
}

void snapshot_stop(struct watched *watched)
{
    code_tables_release(&watched->space);
    address_space_deinit(&watched->space);
    free(watched);
}

static bool refresh_maps(struct unwinder *unwinder, struct watched *watched, pid_t tid,
                         double older_than_s)
{
    uint32_t unloads = unwinder->unloads ? unwinder->unloads[watched->space.pid % RING_BUCKETS] : 0;
    if (unloads == watched->unloads && clock_now() - watched->maps_read_s < older_than_s)
        return false;
    watched->unloads = unloads;
    watched->maps_read_s = clock_now();
    return address_space_read_maps(&watched->space, tid, true);
}

struct remote_thread {
    struct procfs *fs;
    pid_t tid;
};

static ssize_t read_remote(void *context, const struct iovec *local, const struct iovec *remote,
                           size_t count)
{
    const struct remote_thread *source = context;
    return procfs_read_pieces(source->fs, source->tid, local, remote, count);
}

static void aim_reader(struct unwinder *unwinder, const struct watched *watched,
                       struct watched_thread *thread, struct remote_thread *source)
{
    unwinder->readers.python.read = read_remote;
    unwinder->readers.python.context = source;
    if (!thread->python.inner_tid)
        thread->python.inner_tid =
            namespaces_inner_id(source->fs, (struct task_id){watched->space.pid, source->tid});
}

/* Returns whether the process has any interpreter to read. */
static bool read_interpreted(struct unwinder *unwinder, struct watched *watched,
                             struct watched_thread *thread, struct runtime_stack out[RUNTIME_COUNT])
{
    struct runtimes runtimes = interpreters_runtimes(interpreters_of(&watched->space));
    struct remote_thread source = {unwinder->module_cache.fs, thread->python.tid};
    struct runtime_thread target = {{read_remote, &source},
                                    watched->space.pid,
                                    &thread->python,
                                    source.tid == watched->space.pid ? &unwinder->r_reader : NULL};
    if (runtimes.of[RUNTIME_PYTHON].address)
        aim_reader(unwinder, watched, thread, &source);
    runtimes_read(&unwinder->readers, &runtimes, &target, out);
    return runtimes_key(&runtimes);
}

static const struct interpreter *python_of(struct watched *watched)
{
    return &interpreters_of(&watched->space)->of[RUNTIME_PYTHON];
}

const char *snapshot_name(struct unwinder *unwinder, struct watched *watched,
                          struct watched_thread *thread)
{
    struct remote_thread source = {unwinder->module_cache.fs, thread->python.tid};
    /* A thread that never waits has had no snapshot. */
    if (!watched->maps_read_s || !python_of(watched)->module)
        refresh_maps(unwinder, watched, source.tid, MAPS_LIFETIME_S);
    const struct python *python = &python_of(watched)->runtime.python;
    if (!python->runtime)
        return NULL;
    aim_reader(unwinder, watched, thread, &source);
    thread->python.stack_pointer = 0;
    return python_thread_name(&unwinder->readers.python, python, &thread->python);
}

static bool are_all_empty(const struct runtime_stack stacks[RUNTIME_COUNT])
{
    for (int kind = 0; kind < RUNTIME_COUNT; kind++)
        if (stacks[kind].length || stacks[kind].status == RUNTIME_TORN)
            return false;
    return true;
}

/* Frames come and go while they are read. Those that make no sense are read again, but a stack may
 * still join frames of two moments. */
bool snapshot_running(struct unwinder *unwinder, struct watched *watched,
                      struct watched_thread *thread, struct thread_snapshot *out)
{
    enum { ATTEMPTS = 4 };
    thread->python.stack_pointer = 0;
    refresh_maps(unwinder, watched, thread->python.tid, MAPS_LIFETIME_S);
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        struct runtime_stack stacks[RUNTIME_COUNT];
        read_interpreted(unwinder, watched, thread, stacks);
        if (are_all_empty(stacks))
            return false;
        unwinder->walk.frames.count = 0;
        unwinder->walk.end = WALK_FAILED;
        unwinder->walk.recovered = false;
        if (weave_stack(unwinder, interpreters_of(&watched->space), stacks, &out->stack)) {
            out->stack.flags |= STACK_FLAG_OUTSIDE;
            return true;
        }
    }
    return false;
}

static bool has_run(struct procfs *fs, struct task_id task, struct watched_thread *thread,
                    const struct schedstat *before)
{
    struct schedstat after;
    return read_schedstat(fs, task, thread->schedstat_file, &after) != 0 ||
           after.times_run != before->times_run;
}

/* The kernel also refuses for a process that is on its way out, which holds no memory by then. */
static enum snapshot_result refusal(struct unwinder *unwinder, struct task_id task)
{
    struct procfs *fs = unwinder->module_cache.fs;
    struct process_status status;
    if (read_status(fs, task, NULL, &status) != 0 || !(status.values[METRIC_RSS] > 0))
        return SNAPSHOT_GONE;
    long scope = 0;
    if (procfs_read(fs, whole_process(0), "sys/kernel/yama/ptrace_scope", NULL) == 0)
        scope = strtol(fs->text.data, NULL, 10);
    /* At 1, Yama allows only descendants, as a job with agents is. */
    bool by_yama = scope > 1 || (scope == 1 && !unwinder->unloads);
    AUTO_FREE char *message =
        by_yama
            ? text_format("waiting stacks cannot be read, since kernel.yama.ptrace_scope is %ld; "
                          "all else is recorded",
                          scope)
            : text_format("the waiting stacks of %s (pid %d) cannot be read: it is setuid or "
                          "non-dumpable, or a security policy forbids it",
                          status.name, task.pid);
    unwinder_warn(unwinder, "waits-unreadable", by_yama ? "" : status.name, message);
    return status.state == 'R' ? SNAPSHOT_RUNNING : SNAPSHOT_REFUSED;
}

static bool is_asleep(const struct unwinder *unwinder)
{
    for (int kind = 0; kind < RUNTIME_COUNT; kind++)
        if (unwinder->interpreted[kind].is_asleep)
            return true;
    return false;
}

/* The thread may wait for good in a library that came just after the maps were last read. */
static void plan_retry(const struct watched *watched, struct watched_thread *thread,
                       const struct schedstat *before)
{
    if (thread->retried_run == before->times_run)
        return;
    thread->retried_run = before->times_run;
    thread->retry_s = watched->maps_read_s + SHORTEST_MAPS_PERIOD_S;
}

enum snapshot_result snapshot_blocked(struct unwinder *unwinder, struct watched *watched,
                                      struct watched_thread *thread, const struct schedstat *before,
                                      struct thread_snapshot *out)
{
    struct procfs *fs = unwinder->module_cache.fs;
    struct task_id task = {watched->space.pid, thread->python.tid};
    struct blocked_call call;
    thread->retry_s = 0;
    int code = call_read(fs, task, &thread->call_file, &call);
    if (code)
        return code == ESRCH ? SNAPSHOT_GONE : refusal(unwinder, task);
    if (call.running)
        return SNAPSHOT_RUNNING;
    *out = (struct thread_snapshot){.activity = call_classify(fs, task, &call, &unwinder->path)};
    out->call = call;
    out->path = buffer_text(&unwinder->path);
    if (unwinder->has_stopped)
        return SNAPSHOT_BLOCKED;

    ssize_t length = procfs_read_memory(fs, task.tid, call.stack_pointer, unwinder->stack,
                                        sizeof unwinder->stack);
    if (length == -EPERM || length == -ENOSYS)
        unwinder_warn_refused(unwinder);
    refresh_maps(unwinder, watched, task.tid, MAPS_LIFETIME_S);
    struct runtime_stack stacks[RUNTIME_COUNT];
    thread->python.stack_pointer = call.stack_pointer;
    bool has_interpreter = read_interpreted(unwinder, watched, thread, stacks);
    if (has_run(fs, task, thread, before))
        return SNAPSHOT_BRIEF;
    struct capture capture = {.stack_address = call.stack_pointer,
                              .stack = unwinder->stack,
                              .stack_length = length > 0 ? (size_t)length : 0};
    capture_set_register(&capture, REGISTER_STACK, call.stack_pointer);
    capture_set_register(&capture, REGISTER_INSTRUCTION, call.instruction);
    walk_stack(&watched->space, &capture, &unwinder->walk);
    if (unwinder->walk.end == WALK_UNMAPPED &&
        refresh_maps(unwinder, watched, task.tid, SHORTEST_MAPS_PERIOD_S)) {
        /* The new library may be the interpreter itself. */
        if (!has_interpreter && read_interpreted(unwinder, watched, thread, stacks) &&
            has_run(fs, task, thread, before))
            return SNAPSHOT_BRIEF;
        walk_stack(&watched->space, &capture, &unwinder->walk);
    } else if (unwinder->walk.end == WALK_UNMAPPED) {
        plan_retry(watched, thread, before);
    }
    if (!weave_stack(unwinder, interpreters_of(&watched->space), stacks, &out->stack))
        return SNAPSHOT_BRIEF;
    if (out->activity == ACTIVITY_PIPE && is_asleep(unwinder))
        out->activity = ACTIVITY_SLEEP;
    out->is_in_event_loop = out->activity == ACTIVITY_PIPE && tasks_loop_depth(out->stack);
    return SNAPSHOT_BLOCKED;
}

/* A loop with many tasks may never stand still for long enough. Each task is checked on its own,
 * and few of them can have changed. */
struct task_reading snapshot_tasks(struct unwinder *unwinder, struct watched *watched,
                                   struct watched_thread *thread, const struct schedstat *before,
                                   struct named_stack loop)
{
    enum { MANY_TASKS = 100 };
    struct remote_thread source = {unwinder->module_cache.fs, thread->python.tid};
    struct task_reading reading =
        loop_snapshot_take(unwinder, &python_of(watched)->runtime.python,
                           (struct runtime_memory){read_remote, &source}, thread, loop);
    if (reading.result == TASKS_READ && reading.task_count < MANY_TASKS &&
        has_run(source.fs, (struct task_id){watched->space.pid, source.tid}, thread, before))
        reading.result = TASKS_CHANGING;
    return reading;
}
