#include "sampler/stacks/workers.h"

#include "proc/base/text.h"
#include "writer/reduce/profile.h"

static bool starts_with_any(const char *text, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (text_after(text, prefixes[i]))
            return true;
    return false;
}

static bool keeps_workers(const struct frame *frame)
{
    static const char *const modules[] = {
        "libopenblas", "libscipy_openblas", "libblas.", "libcblas.", "libflexiblas", "libblis",
        "libmkl",      "libarmpl",          "libsci_",  "libgomp",   "libomp.",      "libomp-",
        "libiomp",     "libnvomp",          "libcraymp"};
    /* For programs that are linked with one statically. */
    static const char *const functions[] = {"GOMP_parallel",      "gomp_thread_start",
                                            "__kmpc_fork_call",   "__kmp_launch_worker",
                                            "blas_thread_server", "exec_blas"};
    return !frame_is_interpreted(frame) &&
           (starts_with_any(frame->module, modules, COUNT_OF(modules)) ||
            starts_with_any(frame->function, functions, COUNT_OF(functions)));
}

static bool starts_threads(const struct frame *frame)
{
    static const char *const modules[] = {"libc.so", "libc-", "libpthread", "librunprof"};
    return starts_with_any(frame->module, modules, COUNT_OF(modules));
}

void workers_note_stack(struct workers *workers, long parent, const struct frame *frame)
{
    struct stack_origin origin =
        parent == NO_ROW ? (struct stack_origin){.call = NO_ROW} : workers->stacks.items[parent];
    origin.parent = parent;
    origin.frame = frame;
    if (frame && origin.call == NO_ROW && keeps_workers(frame)) {
        origin.call = (long)workers->stacks.count;
        origin.is_worker = !origin.has_begun && parent != NO_ROW;
    }
    origin.has_begun |= !frame || !starts_threads(frame);
    *array_push(&workers->stacks) = origin;
}

/* Whether it was unwound as far as the library's caller. */
static bool has_caller(const struct workers *workers, long call)
{
    long parent = workers->stacks.items[call].parent;
    const struct frame *caller = parent == NO_ROW ? NULL : workers->stacks.items[parent].frame;
    return caller &&
           (caller->kind != FRAME_MARKER || workers->stacks.items[parent].parent != NO_ROW);
}

long workers_find_caller(struct workers *workers, long process, long stack, worker_frames *out)
{
    const struct stack_origin *origins = workers->stacks.items;
    long call = stack == NO_ROW ? NO_ROW : origins[stack].call;
    if (call == NO_ROW || process == NO_ROW)
        return NO_ROW;
    if (!origins[stack].is_worker) {
        if (has_caller(workers, call))
            map_set_number(&workers->last_calls, (uint64_t)process, (uintptr_t)call + 1);
        return NO_ROW;
    }
    long caller = (long)map_number(&workers->last_calls, (uint64_t)process) - 1;
    for (; caller != NO_ROW && stack != origins[call].parent; stack = origins[stack].parent)
        *array_push(out) = origins[stack].frame;
    return caller;
}
