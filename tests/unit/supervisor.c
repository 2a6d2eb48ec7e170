/* What the main thread waits for. */
#include "tests/unit/unit.h"

#include "sampler/launch/supervisor_state.h"

#define NEXT(state, ...) supervisor_next(SUPERVISOR_##state, &(struct supervisor_view){__VA_ARGS__})

TEST(recording_lasts_as_long_as_the_job_or_the_user_wants)
{
    assert_int_equal(NEXT(RECORDING, .monitor_gone = true), SUPERVISOR_RECORDING);
    assert_int_equal(NEXT(RECORDING, .job_ended = true, .awaits_descendants = true),
                     SUPERVISOR_RECORDING);
    assert_int_equal(NEXT(RECORDING, .job_ended = true), SUPERVISOR_DRAINING);
    assert_int_equal(NEXT(RECORDING, .out_of_time = true), SUPERVISOR_DRAINING);
    assert_int_equal(NEXT(RECORDING, .awaits_descendants = true, .stop_asked = true),
                     SUPERVISOR_DRAINING);
}

TEST(no_stuck_thread_is_waited_for)
{
    assert_int_equal(NEXT(DRAINING, .job_ended = true), SUPERVISOR_DRAINING);
    assert_int_equal(NEXT(DRAINING, .monitor_gone = true), SUPERVISOR_SAVING);
    assert_int_equal(NEXT(DRAINING, .monitor_stuck = true), SUPERVISOR_SAVING);
    assert_int_equal(NEXT(SAVING, .job_ended = true, .monitor_gone = true), SUPERVISOR_SAVING);
    assert_int_equal(NEXT(SAVING, .saved = true), SUPERVISOR_JOB_ONLY);
    assert_int_equal(NEXT(SAVING, .saving_stuck = true), SUPERVISOR_JOB_ONLY);
}

TEST(nothing_but_its_end_stops_the_wait_for_the_job)
{
    assert_int_equal(NEXT(JOB_ONLY, .out_of_time = true, .stop_asked = true, .monitor_gone = true,
                          .saved = true),
                     SUPERVISOR_JOB_ONLY);
    assert_int_equal(NEXT(JOB_ONLY, .job_ended = true, .awaits_descendants = true),
                     SUPERVISOR_DONE);
}

RUN_TESTS(CASE(recording_lasts_as_long_as_the_job_or_the_user_wants),
          CASE(no_stuck_thread_is_waited_for), CASE(nothing_but_its_end_stops_the_wait_for_the_job))
