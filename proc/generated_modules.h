/* What a recording gives as the module of code that was generated as the job ran. */
#pragma once

#include "proc/activity.h"
#include "proc/base/text.h"

/* Where no more is known. The function is then whatever the runtime called it. */
#define GENERATED_MODULE "[generated]"
/* It follows a Python module's dotted name. The frame's path is that name with slashes. */
#define NUMBA_MODULE_SUFFIX " [numba]"
/* Each stands alone, or follows Java's package or the others' file and a space. A Java frame's path
 * is its class, as in org/lab/Reads. */
#define JAVA_MODULE "[java]"
#define NODE_MODULE "[node]"
#define JULIA_MODULE "[julia]"

/* Markers. */
#define UNNAMED_CODE "[generated code]"
#define INTERPRETED_JAVA "[interpreted Java]"

static inline bool frame_is_numbas(const struct frame *frame)
{
    return text_ends_with(frame->module, NUMBA_MODULE_SUFFIX);
}
