/* Memory by role, in the steps of a timeline. Each step shows the moment at which the sum was
 * highest within it, so the layers add up to what was really held at one time. */
#pragma once

#include "analyze/model/timeline.h"

enum { MEMORY_LAYERS = 6 };

struct role_memory {
    size_t count;
    const char *roles[MEMORY_LAYERS]; /* the largest; the last may stand for all the others */
    bool has_others;
    number_array bytes[MEMORY_LAYERS];
};

/* `out` must be deinitialised, even after a failure. */
MUST_CHECK struct error *role_memory_read(struct run *run, const struct timeline *timeline,
                                          struct role_memory *out);
void role_memory_deinit(struct role_memory *memory);
#define AUTO_ROLE_MEMORY __attribute__((cleanup(role_memory_deinit)))
