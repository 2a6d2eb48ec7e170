/* What the main thread is waiting for, as a pure function of what it has seen. */
#pragma once

#include <stdbool.h>

/* They follow in this order, though some may be skipped. */
enum supervisor_state {
    SUPERVISOR_RECORDING,
    SUPERVISOR_DRAINING, /* the recording is to end, and the monitor writes its last rows */
    SUPERVISOR_SAVING,   /* the flusher makes the file */
    SUPERVISOR_JOB_ONLY, /* as after --duration */
    SUPERVISOR_DONE,
};

struct supervisor_view {
    bool job_ended;
    bool awaits_descendants; /* --follow, and some are left */
    bool out_of_time, stop_asked;
    bool monitor_gone; /* it has finished or failed, or never started */
    bool monitor_finished, monitor_stuck;
    bool saved, saving_stuck;
};

/* One step: the state after this one, or the same. */
enum supervisor_state supervisor_next(enum supervisor_state state,
                                      const struct supervisor_view *view);
