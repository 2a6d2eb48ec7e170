#include "sampler/launch/supervisor_state.h"

static bool recording_is_to_end(const struct supervisor_view *view)
{
    bool all_have_ended = view->job_ended && !view->awaits_descendants;
    return all_have_ended || view->out_of_time || view->stop_asked || view->monitor_finished;
}

enum supervisor_state supervisor_next(enum supervisor_state state,
                                      const struct supervisor_view *view)
{
    switch (state) {
    case SUPERVISOR_RECORDING:
        return recording_is_to_end(view) ? SUPERVISOR_DRAINING : state;
    case SUPERVISOR_DRAINING:
        return view->monitor_gone || view->monitor_stuck ? SUPERVISOR_SAVING : state;
    case SUPERVISOR_SAVING:
        return view->saved || view->saving_stuck ? SUPERVISOR_JOB_ONLY : state;
    default:
        return view->job_ended ? SUPERVISOR_DONE : state;
    }
}
