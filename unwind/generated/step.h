/* Finds the caller of code that has no unwinding rules of its own, but a table or a frame pointer.
 */
#pragma once

#include "unwind/generated/code_table.h"
#include "unwind/native/capture.h"

struct code_caller {
    struct capture capture; /* within its call instruction */
    bool is_trampoline;     /* of the frame that was stepped from */
};

enum step_result { STEP_TAKEN, STEP_FAILED, STEP_RAN_OUT, STEP_LACKS_FRAME_POINTER };

/* `frame` has the registers that are known in the function. `code` is all zero if no table knows
 * it, and `callee` is NULL for the innermost frame. */
enum step_result generated_step(const struct code_query *query, const struct found_code *code,
                                const struct native_frame *callee, const struct capture *frame,
                                struct code_caller *out);
