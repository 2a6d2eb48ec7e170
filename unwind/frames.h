/* One copy of each distinct frame, so that a frame's address identifies it. */
#pragma once

#include "proc/activity.h"
#include "proc/base/map.h"

struct frame_pool {
    struct names texts;
    struct map frames;
};

typedef ARRAY(const struct frame *) frame_list;

NEVER_NULL const struct frame *frames_intern(struct frame_pool *pool, struct frame frame);
/* A remark that stands where frames are missing, such as "[unwinding failed]". */
NEVER_NULL const struct frame *frames_marker(struct frame_pool *pool, const char *remark);
