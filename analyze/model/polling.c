#include "analyze/model/polling.h"

#include <fnmatch.h>
#include <math.h>

#include "analyze/model/frames.h"
#include "proc/base/text.h"
#include "writer/reduce/gpu_waits.h"

#define NOTABLE_SHARE 0.15
#define NOTABLE_S 0.1
#define NOTABLE_GPU_SHARE 0.05

/* None of these uses CPU time for long, unless it is called over and over. */
static const char *const native_pollers[] = {"sched_yield",
                                             "pthread_spin_lock",
                                             "poll",
                                             "ppoll",
                                             "select",
                                             "pselect",
                                             "epoll_wait",
                                             "waitpid",
                                             "wait4",
                                             "opal_progress*",
                                             "ompi_request_default_wait*",
                                             "ompi_sync_wait*",
                                             "ucp_worker_progress",
                                             "MPID*[Pp]rogress*",
                                             "MPIR_Wait*",
                                             "gomp_*barrier_wait*",
                                             "__kmp_wait*",
                                             "__kmp_*barrier*",
                                             "pthread_mutex_trylock"};
/* Every other call of MPI's communicates, and spins until it can. */
static const char *const mpi_exceptions[] = {"init",   "finalize", "file_", "pack",
                                             "unpack", "type_",    "wtime"};
#define PYTHON_POLLERS "is_alive poll _internal_poll empty qsize get_nowait active_children"

bool frame_is_mpi(const struct frame *frame)
{
    return text_after(frame->module, "libmpi") || text_after(frame->module, "libopen-pal");
}

static bool polls(const struct frame *frame)
{
    const char *name = frame->function;
    if (frame->kind == FRAME_PYTHON)
        return strstr(frame->file, "/lib/python3") && !strstr(frame->file, "-packages/") &&
               text_in_list(name, PYTHON_POLLERS);
    for (size_t i = 0; i < COUNT_OF(native_pollers); i++)
        if (fnmatch(native_pollers[i], name, 0) == 0)
            return true;
    /* PMPI_Send is MPI_Send under its name for profilers. */
    if (*name == 'P' || *name == 'p')
        name++;
    bool in_mpi = strncasecmp(name, "mpi_", 4) == 0 && frame_is_mpi(frame);
    for (size_t i = 0; in_mpi && i < COUNT_OF(mpi_exceptions); i++)
        in_mpi = strncasecmp(name + 4, mpi_exceptions[i], strlen(mpi_exceptions[i])) != 0;
    return in_mpi;
}

size_t polling_depth(const frame_path *path)
{
    size_t found = path->count;
    for (size_t depth = 0; depth < path->count; depth++) {
        /* asyncio's loop calls select once for each event, which is not busy-waiting. */
        if (text_equal(path->items[depth]->function, "_run_once") && depth > found &&
            text_equal(path->items[depth - 1]->function, "select"))
            return path->count;
        if (polls(path->items[depth]))
            found = depth;
    }
    return found;
}

static bool is_library(const struct frame *frame)
{
    return frame_is_mpi(frame) || text_after(frame->module, "libgomp") ||
           text_after(frame->module, "libc.so") ||
           (frame->kind == FRAME_PYTHON &&
            (*frame->function == '<' && !text_equal(frame->function, "<module>")));
}

static bool is_in_mpi(const frame_path *path)
{
    array_each (frame, path)
        if (frame_is_mpi(*frame))
            return true;
    return false;
}

struct polling polling_find(const struct weights *weights)
{
    struct polling polling = {0};
    struct map by_caller = {0}; /* microseconds */
    uintptr_t most = 0;
    frame_path path = {0};
    AUTO_FREE bool *awaits_gpu = stacks_awaiting_gpu(&weights->profile);
    for (size_t stack = 0; stack < weights->cpu_by_stack.count; stack++) {
        double seconds = weights->cpu_by_stack.items[stack];
        if (!(seconds > 0))
            continue;
        profile_path(&weights->profile, (long)stack, false, &path);
        if (awaits_gpu[stack] && !is_in_mpi(&path)) {
            polling.gpu_s += seconds;
            continue;
        }
        size_t depth = polling_depth(&path);
        if (depth == path.count) {
            seconds = weights->spinning_s.items[stack];
            depth = 0;
        }
        if (!(seconds > 0) || !path.count)
            continue;
        size_t above = polls(path.items[depth]) ? depth + 1 : depth;
        bool in_mpi = frame_is_mpi(path.items[depth]);
        for (; above < path.count && is_library(path.items[above]); above++) {
            if (frame_is_mpi(path.items[above])) {
                in_mpi = true;
                depth = above;
            }
        }
        const struct frame *caller = path.items[above < path.count ? above : path.count - 1];
        polling.seconds += seconds;
        if (in_mpi)
            polling.mpi_s += seconds;
        uint64_t key = frame_key(caller, RANK_LINE);
        uintptr_t sum = map_number(&by_caller, key) + 1 + (uintptr_t)fmin(seconds * 1e6, 1e15);
        map_set_number(&by_caller, key, sum);
        if (sum > most) {
            most = sum;
            polling.call = path.items[depth];
            polling.caller = caller;
            polling.stack = (long)stack;
        }
    }
    array_free(&path);
    map_deinit(&by_caller);
    return polling;
}

static double share_of_cpu(const struct weights *weights, double seconds)
{
    return seconds / (weights->activity_s[ACTIVITY_CPU] + weights->activity_s[ACTIVITY_UNCOVERED]);
}

char *polling_describe_gpu(const struct weights *weights, const struct polling *polling)
{
    double share = share_of_cpu(weights, polling->gpu_s);
    if (!(share >= NOTABLE_GPU_SHARE))
        return NULL;
    return text_format("%s of the CPU time (%s) is waiting for the GPU, not computing: CUDA spins "
                       "until the GPU has finished.",
                       human_share(share).text, human_seconds(polling->gpu_s).text);
}

char *polling_describe(const struct weights *weights, const struct polling *polling)
{
    double share = share_of_cpu(weights, polling->seconds);
    if (!(share >= NOTABLE_SHARE) || polling->seconds < NOTABLE_S)
        return NULL;
    AUTO_FREE char *caller = frame_caption(polling->caller);
    bool direct = polling->call == polling->caller;
    return text_format(
        "Likely busy-waiting: %s of the CPU time (%s) goes to polling, most of it in %s%s%s.",
        human_share(share).text, human_seconds(polling->seconds).text,
        direct ? "" : polling->call->function, direct ? "" : ", called from ", caller);
}
