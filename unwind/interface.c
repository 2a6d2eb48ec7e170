/* The library's one export. Whatever reads a module or the job's memory goes through recovery.h. */
#include "unwind/copied_stack.h"
#include "unwind/eviction.h"
#include "unwind/generated/tables.h"
#include "unwind/names/statics.h"
#include "unwind/outside/thread_snapshot.h"
#include "unwind/recovery.h"
#include "unwind/weave.h"

/* The arguments and the result of any guarded function. */
struct request {
    struct unwinder *unwinder;
    uint64_t program;
    const struct stack_copy *copy;
    enum unmapped_policy policy;
    struct watched *watched;
    struct watched_thread *thread;
    const struct schedstat *before;
    pid_t pid;
    const struct code_mapping *code;

    bool succeeded;
    const char *name;
    struct runtimes *runtimes;
    struct named_stack *stack;
    struct thread_snapshot *snapshot;
    enum snapshot_result result;
    static_span_array *spans;
    struct task_reading tasks;
};

static bool serve(void (*work)(void *), struct request *request)
{
    return !request->unwinder->has_stopped && recovery_try(request->unwinder, work, request);
}

static struct unwinder *create(struct procfs *fs, const struct unwind_listener *listener)
{
    struct unwinder *unwinder = allocate(1, sizeof *unwinder);
    unwinder->listener = *listener;
    unwinder->module_cache.fs = fs;
    unwinder->module_cache.listener = &unwinder->listener;
    unwinder->namer.pool = &unwinder->pool;
    unwinder->namer.module_cache = &unwinder->module_cache;
    recovery_init(unwinder);
    return unwinder;
}

static void follow_unloads(struct unwinder *unwinder, const _Atomic uint32_t *counts)
{
    unwinder->unloads = counts;
}

static void serve_find_runtimes(void *argument)
{
    struct request *request = argument;
    *request->runtimes = copied_find_runtimes(request->unwinder, request->program);
}

static struct runtimes find_runtimes(struct unwinder *unwinder, uint64_t program)
{
    struct runtimes runtimes = {0};
    serve(serve_find_runtimes, &(struct request){unwinder, program, .runtimes = &runtimes});
    return runtimes;
}

static void serve_name_copy(void *argument)
{
    struct request *request = argument;
    request->succeeded = copied_name(request->unwinder, request->program, request->copy,
                                     request->policy, request->stack);
}

static bool name_copy(struct unwinder *unwinder, uint64_t program, const struct stack_copy *copy,
                      enum unmapped_policy policy, struct named_stack *out)
{
    struct request request = {unwinder, program, copy, policy, .stack = out};
    struct unwind_counts before = unwinder->counts;
    unwinder->module_cache.call++;
    bool is_served = serve(serve_name_copy, &request);
    if (!is_served || copy->is_uncounted)
        unwinder->counts = before;
    if (is_served)
        return request.succeeded;
    *out = recovery_lost_stack(unwinder);
    return true;
}

static void serve_blocked(void *argument)
{
    struct request *request = argument;
    request->result = snapshot_blocked(request->unwinder, request->watched, request->thread,
                                       request->before, request->snapshot);
}

/* The reason for a wait needs no module, so it is read even when stacks have stopped. */
static enum snapshot_result blocked(struct unwinder *unwinder, struct watched *watched,
                                    struct watched_thread *thread, const struct schedstat *before,
                                    struct thread_snapshot *out)
{
    struct request request = {unwinder, .watched = watched, .thread = thread, .before = before,
                              .snapshot = out};
    *out = (struct thread_snapshot){ACTIVITY_OTHER, ""};
    unwinder->module_cache.call++;
    if (!recovery_try(unwinder, serve_blocked, &request))
        request.result = SNAPSHOT_BLOCKED;
    if (request.result == SNAPSHOT_BLOCKED && !out->stack.count)
        out->stack = recovery_lost_stack(unwinder);
    return request.result;
}

static void serve_running(void *argument)
{
    struct request *request = argument;
    request->succeeded =
        snapshot_running(request->unwinder, request->watched, request->thread, request->snapshot);
}

static bool running(struct unwinder *unwinder, struct watched *watched,
                    struct watched_thread *thread, struct thread_snapshot *out)
{
    struct request request = {unwinder, .watched = watched, .thread = thread, .snapshot = out};
    unwinder->module_cache.call++;
    return serve(serve_running, &request) && request.succeeded;
}

static void serve_tasks(void *argument)
{
    struct request *request = argument;
    request->tasks = snapshot_tasks(request->unwinder, request->watched, request->thread,
                                    request->before, *request->stack);
}

static struct task_reading read_tasks(struct unwinder *unwinder, struct watched *watched,
                                      struct watched_thread *thread, const struct schedstat *before,
                                      struct named_stack loop)
{
    struct request request = {unwinder, .watched = watched, .thread = thread, .before = before,
                              .stack = &loop};
    return serve(serve_tasks, &request) ? request.tasks : (struct task_reading){TASKS_UNREADABLE};
}

static void serve_name_thread(void *argument)
{
    struct request *request = argument;
    request->name = snapshot_name(request->unwinder, request->watched, request->thread);
}

static const char *name_thread(struct unwinder *unwinder, struct watched *watched,
                               struct watched_thread *thread)
{
    struct request request = {unwinder, .watched = watched, .thread = thread};
    unwinder->module_cache.call++;
    return serve(serve_name_thread, &request) ? request.name : NULL;
}

static void serve_list_statics(void *argument)
{
    struct request *request = argument;
    statics_list(request->unwinder, request->pid, request->code, request->spans);
}

static void list_statics(struct unwinder *unwinder, pid_t pid, const struct code_mapping *code,
                         static_span_array *out)
{
    size_t before = out->count;
    unwinder->module_cache.call++;
    if (!serve(serve_list_statics,
               &(struct request){unwinder, .pid = pid, .code = code, .spans = out}))
        out->count = before;
}

static void serve_rename(void *argument)
{
    struct request *request = argument;
    *request->stack = weave_again(request->unwinder, *request->stack);
}

/* Many samples may wait on one stack, so it is tried until it is named or stacks stop. */
static struct named_stack name_again(struct unwinder *unwinder, struct named_stack stack)
{
    while (!unwinder->has_stopped)
        if (serve(serve_rename, &(struct request){unwinder, .stack = &stack}))
            return stack;
    return recovery_lost_stack(unwinder);
}

static void settle_names(struct unwinder *unwinder)
{
    code_tables_settle(&unwinder->module_cache);
}

static void serve_tidy(void *argument)
{
    eviction_run(((struct request *)argument)->unwinder, false);
}

static void tidy(struct unwinder *unwinder)
{
    if (eviction_is_due(unwinder))
        serve(serve_tidy, &(struct request){unwinder});
}

static struct unwind_counts counts(const struct unwinder *unwinder)
{
    return unwinder->counts;
}

__attribute__((visibility("default"))) const struct unwinder_interface runprof_unwinder = {
    .create = create,
    .follow_unloads = follow_unloads,
    .program_start = copied_program_start,
    .program_end = copied_program_end,
    .add_modules = copied_add_modules,
    .add_mapped_now = copied_add_mapped_now,
    .forget_unloadable = copied_forget_unloadable,
    .find_runtimes = find_runtimes,
    .name_copy = name_copy,
    .snapshot_start = snapshot_start,
    .snapshot_stop = snapshot_stop,
    .snapshot_blocked = blocked,
    .snapshot_running = running,
    .read_tasks = read_tasks,
    .name_thread = name_thread,
    .list_statics = list_statics,
    .rename = name_again,
    .settle_names = settle_names,
    .tidy = tidy,
    .counts = counts,
};
