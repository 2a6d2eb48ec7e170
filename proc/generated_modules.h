/* What a recording gives as the module of code that was generated as the job ran. */
#pragma once

#include "proc/activity.h"
#include "proc/base/text.h"

/* Where no more is known. The function is then whatever the runtime called it. */
#define GENERATED_MODULE "[generated]"
/* It follows a Python module's dotted name. The frame's path is that name with slashes. */
#define NUMBA_MODULE_SUFFIX " [numba]"

static inline bool frame_is_numbas(const struct frame *frame)
{
    return text_ends_with(frame->module, NUMBA_MODULE_SUFFIX);
}
