/* Recognises stacks that wait for a GPU. CUDA spins while it waits unless it is told to block, so
 * such a stack's CPU time is no computing. */
#pragma once

#include "writer/reduce/profile.h"

/* Whether it is one of CUDA's calls that wait. */
bool frame_awaits_gpu(const struct frame *frame);
/* By stack; allocated. */
bool *stacks_awaiting_gpu(const struct profile *profile);
/* Whether the frame is such a call, or the inside of CUDA's runtime. nvcc links that into the
 * program, where it would pass for the user's code. */
bool frame_is_cuda_runtime(const struct frame *frame);
