/* --marks and --metric: a thread that reads the job's output and the file of marks as they are
 * written, since a line's time is when it arrives. Nothing that the job does can wait for it. */
#pragma once

#include "sampler/launch/job.h"
#include "sampler/marks/collector.h"
#include "sampler/monitor.h"

struct listener;

/* Sets $RUNPROF_MARKS, the job's outputs in `inheritance`, and the relays as strangers to the tree.
 */
MUST_CHECK struct error *listener_create(struct collector *collector, struct monitor *monitor,
                                         struct inheritance *inheritance, struct listener **out);
/* Call it after the launch, even one that failed. */
void listener_start(struct listener *listener, struct inheritance *inheritance);
/* Takes the last lines, once the relays have passed them on. */
void listener_finish(struct listener *listener);
