/* A run's marked sections, gathered by label. */
#pragma once

#include "analyze/model/window.h"
#include "proc/base/map.h"
#include "writer/recording.h"

struct span_group {
    number_array durations_s; /* sorted, once all are read */
    ARRAY(struct stretch) stretches;
    double total_s;
};

struct spans {
    struct names labels; /* as siblings share them; one for each group */
    ARRAY(struct span_group) groups;
    ARRAY(size_t) group_of_label;
    const window *within;
};

/* Those that end in the window. `out` must be deinitialised, even after a failure. */
MUST_CHECK struct error *spans_read(const struct recording *recording, const window *within,
                                    struct spans *out);
/* From a saved log, whose sections have lengths but no times. */
MUST_CHECK struct error *spans_read_log(const char *path, struct spans *out, size_t *long_lines);
void spans_deinit(struct spans *spans);
#define AUTO_SPANS __attribute__((cleanup(spans_deinit)))

/* Narrows the window to the spans whose label, or whose group's, matches. */
MUST_CHECK struct error *spans_narrow(const struct recording *recording, const char *glob,
                                      window *within);
