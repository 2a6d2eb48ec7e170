#include "writer/reduce/gpu_waits.h"

#include "proc/base/text.h"

/* Names go on with a version or a kind of copy, as in cuMemcpyDtoH_v2. An asynchronous copy takes
 * time only when it cannot be one, as to pageable memory, and then it waits like the others. */
static const char *const waiting_calls[] = {"cuCtxSynchronize",
                                            "cudaDeviceSynchronize",
                                            "cudaThreadSynchronize",
                                            "cuStreamSynchronize",
                                            "cudaStreamSynchronize",
                                            "cuEventSynchronize",
                                            "cudaEventSynchronize",
                                            "cuStreamQuery",
                                            "cudaStreamQuery",
                                            "cuEventQuery",
                                            "cudaEventQuery",
                                            "cuMemcpy",
                                            "cudaMemcpy"};

bool frame_awaits_gpu(const struct frame *frame)
{
    if (frame_is_interpreted(frame) || !text_after(frame->function, "cu"))
        return false;
    for (size_t i = 0; i < COUNT_OF(waiting_calls); i++)
        if (text_after(frame->function, waiting_calls[i]))
            return true;
    return false;
}

/* The driver yields only to wait, as for room in a full queue of launches. */
static bool is_drivers_yield(const struct frame *frame, const struct frame *caller)
{
    return caller && text_after(caller->module, "libcuda.so") &&
           text_ends_with(frame->function, "sched_yield");
}

bool *stacks_awaiting_gpu(const struct profile *profile)
{
    bool *awaits = allocate(profile->stacks.count, sizeof *awaits);
    for (size_t stack = 0; stack < profile->stacks.count; stack++) {
        long parent = profile->stacks.items[stack].parent;
        const struct frame *frame = profile_frame(profile, (long)stack),
                           *caller = parent == NO_ROW ? NULL : profile_frame(profile, parent);
        awaits[stack] = (parent != NO_ROW && awaits[parent]) ||
                        (frame && (frame_awaits_gpu(frame) || is_drivers_yield(frame, caller)));
    }
    return awaits;
}

bool frame_is_cuda_runtime(const struct frame *frame)
{
    return frame_awaits_gpu(frame) || text_after(frame->function, "__cudart") ||
           text_after(frame->function, "libcudart_static_") ||
           text_after(frame->function, "cudart::");
}
