/* Writers of other tools' formats. Each appends a whole file. */
#pragma once

#include "analyze/run/weights.h"

typedef struct error *exporter(struct run *run, const struct request *request, struct buffer *out);

exporter export_folded;

/* The stacks on the clock that the request names. `out` must be deinitialised even on failure. */
MUST_CHECK struct error *export_weights(const struct run *run, const struct request *request,
                                        struct weights *out);
