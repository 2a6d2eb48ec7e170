/* How often running threads are sampled. An old run of many busy threads has samples to spare, so
 * its rate falls, and with it the cost and the size of the recording. */
#pragma once

/* The rate for each thread: `asked_hz`, or a half, a quarter and so on of it. One busy thread is
 * never slowed, and none to under one sample a second. */
double stack_rate_hz(double asked_hz, double elapsed_s, double busy_cores);
