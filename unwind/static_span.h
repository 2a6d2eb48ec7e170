/* A stretch of a module's static data. */
#pragma once

#include <stdint.h>

#include "proc/activity.h"
#include "proc/base/array.h"

#define STATIC_DATA_REMARK "[other static data]"

struct static_span {
    uint64_t start, end;
    const struct frame *frame; /* names it; NULL for the small variables between arrays */
};
typedef ARRAY(struct static_span) static_span_array;
