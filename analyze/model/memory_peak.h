/* The sample at which the chosen processes held most, within the run's window. */
#pragma once

#include "analyze/model/run.h"

#define PROCESS_MEMORY_COLUMNS \
    (MEMORY_COLUMNS | COLUMN(SAMPLE_TIME) | COLUMN(SAMPLE_PROCESS) | COLUMN(SAMPLE_FATE))

/* Unknown throughout, if the window has no sample. */
struct memory_peak {
    const struct run *run;
    double time_s, values[SERIES_COUNT];
};

MUST_CHECK struct error *memory_peak_find(const struct run *run, struct memory_peak *peak);
/* For a whole run it is the summary's figure, which no sample need have caught. */
double memory_peak_bytes(const struct memory_peak *peak);
