/* A series in equal steps, as the page holds it. */
#pragma once

#include "proc/base/array.h"
#include "writer/json.h"

/* Each value is rounded to a multiple of `resolution`, unless that is zero. A value that repeats
 * becomes [count, value]. */
void step_data_set(json_t *object, const char *key, const number_array *values, double resolution);

#define CORES_RESOLUTION 1e-5
