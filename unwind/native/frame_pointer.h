/* Finds a blocked thread's frame pointer, which the kernel does not show.
 *
 * The function's prologue gives the least size of its frame, and the return address must follow a
 * call that could have reached it. Merely scanning for a return address would nearly always find a
 * stale one. */
#pragma once

#include "unwind/native/address_space.h"
#include "unwind/native/capture.h"

/* `frame` is the one that could not be stepped from. Returns 0 unless the evidence is good. */
uint64_t frame_pointer_recover(struct address_space *space, const struct capture *capture,
                               const struct native_frame *frame);
