/* Finds a method's class in its source, for a Python before 3.11, whose code objects do not say. */
#pragma once

#include "proc/activity.h"

/* Such as "Model.step", for the frame's function and first line in `text`, which is its whole file.
 * Allocated; NULL if no method of that name is defined there. */
char *python_method_name(const struct frame *frame, const char *text);
