#include "analyze/model/budget_stacks.h"

#include "analyze/model/polling.h"
#include "proc/base/text.h"
#include "writer/reduce/gpu_waits.h"

static const char *const mutex_calls[] = {
    "mutex_lock",    "mutex_timedlock", "mutex_clocklock", "lll_lock_wait",     "rwlock_",
    "GOMP_critical", "GOMP_atomic",     "omp_set_lock",    "omp_set_nest_lock", "kmpc_critical",
    "flock",         "lockf",           "fcntl",           "Mutex::lock",       NULL};
static const char *const condition_calls[] = {"cond_wait", "cond_timedwait", "cond_clockwait",
                                              NULL};
static const char *const pool_libraries[] = {"blas",   "mkl",     "blis", "libgomp",
                                             "libomp", "libiomp", "tbb",  NULL};
#define PROCESS_CALLS \
    "fork _Fork __libc_fork vfork __vfork execve posix_spawn __spawni _dl_start _dl_start_user"
/* Python's own files whose locks stand for queues and events. */
#define PYTHON_EVENT_FILES "threading.py queue.py queues.py thread.py process.py pool.py _base.py"

static bool contains_any(const char *text, const char *const *parts)
{
    for (; *parts; parts++)
        if (strstr(text, *parts))
            return true;
    return false;
}

bool frame_has_name(const struct frame *frame)
{
    return frame->kind != FRAME_MARKER && !strstr(frame->function, "+0x") &&
           !text_after(frame->function, "inside ");
}

/* Python's locks are semaphores. One that is taken outside its queues and events is a mutex. */
static enum lock_kind python_lock(const frame_path *path, size_t depth)
{
    for (; depth < path->count; depth++) {
        const struct frame *frame = path->items[depth];
        const char *file = text_basename(frame->module);
        if (frame->kind != FRAME_PYTHON)
            continue;
        if (text_equal(file, "synchronize.py") &&
            text_in_list(frame->function, "__enter__ acquire"))
            continue;
        bool is_event = text_in_list(file, PYTHON_EVENT_FILES " synchronize.py");
        return is_event && !frame->is_own ? LOCK_FOR_EVENT : LOCK_MUTEX;
    }
    return LOCK_FOR_EVENT;
}

/* The interpreter is often stripped, but the GIL is the only condition that it waits on itself. */
static enum lock_kind lock_of(const frame_path *path)
{
    bool on_condition = false, on_mutex = false, on_semaphore = false;
    for (size_t depth = 0; depth < path->count; depth++) {
        const struct frame *frame = path->items[depth];
        bool is_interpreter = frame->kind == FRAME_INTERPRETER;
        bool called_directly =
            depth > 0 && (text_after(path->items[depth - 1]->module, "libc.") ||
                          text_after(path->items[depth - 1]->module, "libpthread"));
        if (text_in_list(frame->function, "take_gil drop_gil") ||
            (is_interpreter && called_directly && on_condition))
            return LOCK_GIL;
        if (frame->kind == FRAME_PYTHON && on_semaphore)
            return python_lock(path, depth);
        if (frame->kind == FRAME_PYTHON)
            break;
        on_condition |= contains_any(frame->function, condition_calls);
        on_semaphore |= strstr(frame->function, "sem_") && strstr(frame->function, "wait");
        on_mutex |= !frame->is_own && contains_any(frame->function, mutex_calls);
    }
    return on_mutex && !on_condition ? LOCK_MUTEX : LOCK_FOR_EVENT;
}

/* OpenMP's runtime is often stripped, so the line that calls it must tell what it waits for. */
static bool enters_critical_section(const frame_path *path)
{
    for (size_t depth = 0; depth < path->count; depth++) {
        const struct frame *frame = path->items[depth];
        if (frame->is_own)
            return depth > 0 && frame->source && strcasestr(frame->source, "omp critical");
    }
    return false;
}

static const struct frame *task_of(const frame_path *path)
{
    const struct frame *task = NULL;
    for (size_t depth = 0; depth < path->count; depth++) {
        const struct frame *frame = path->items[depth];
        if (!task && !frame->is_own && contains_any(frame->module, pool_libraries))
            return NULL;
        if (task && !frame->is_own && frame->kind != FRAME_INLINED)
            break;
        if (frame->is_own && !text_equal(frame->function, "_start"))
            task = frame;
    }
    return task;
}

const struct stack_nature *stack_nature_of(struct stack_natures *natures, long stack)
{
    static const struct stack_nature blank = {0};
    if (stack == NO_ROW)
        return &blank;
    array_extend(&natures->by_stack, natures->profile->stacks.count);
    struct stack_nature *nature = &natures->by_stack.items[stack];
    if (nature->is_known)
        return nature;
    frame_path *path = &natures->path;
    profile_path(natures->profile, stack, true, path);
    *nature = (struct stack_nature){.is_known = true, .lock = lock_of(path)};
    profile_path(natures->profile, stack, false, path);
    nature->polls = polling_depth(path) < path->count;
    nature->task = task_of(path);
    if (enters_critical_section(path))
        nature->lock = LOCK_MUTEX;
    array_each (frame, path) {
        nature->in_mpi |= frame_is_mpi(*frame);
        nature->starts_process |= text_in_list((*frame)->function, PROCESS_CALLS);
    }
    if (!natures->awaits_gpu)
        natures->awaits_gpu = stacks_awaiting_gpu(natures->profile);
    /* MPI asks after the GPU's copies in the same loop in which it waits for other ranks. */
    nature->awaits_gpu = natures->awaits_gpu[stack] && !nature->in_mpi;
    /* Rankings may fold the machinery of imports away, so this goes by the stack as it is stored.
     */
    const struct profile *profile = natures->profile;
    for (long at = stack; at != NO_ROW; at = profile->stacks.items[at].parent) {
        long frame = profile->stacks.items[at].frame;
        if (frame != NO_ROW && text_equal(profile->frames.items[frame].function, "_find_and_load"))
            nature->imports = true;
    }
    return nature;
}

void stack_natures_deinit(struct stack_natures *natures)
{
    array_free(&natures->by_stack);
    array_free(&natures->path);
    free(natures->awaits_gpu);
}
