/* The stretches of time that a question is about. */
#pragma once

#include <stdbool.h>

#include "proc/base/array.h"

struct stretch {
    double start_s, end_s;
};

/* Sorted stretches of time that do not overlap. */
typedef ARRAY(struct stretch) window;

/* Whether a sample at that time counts. A sample stands for the moments just before it. */
bool window_includes(const void *window, double time_s);
/* The share of a stretch, 0 to 1, that lies in the window. An instant is in or out. */
double window_share(const window *window, double start_s, double end_s);
/* Narrows the window to where `stretches`, in any order, also lie. */
void window_intersect(window *window, struct stretch *stretches, size_t count);
