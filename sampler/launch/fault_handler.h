/* After launch no failure of runprof may change the job or its status. So a crash or a lack of
 * memory ends the measuring, never the waiting. In a guarded call it ends only that call; on a side
 * thread it stops only that thread's work; on the sampling thread it parks that thread; and on the
 * main thread it waits for the job and exits as the job did. */
#pragma once

#include "sampler/launch/job.h"
#include "writer/recorder.h"

/* Call it on the main thread, after the launch, so that the job inherits no handler. */
void fault_handler_install(struct job *job, struct recorder *recorder);
/* Call it first on the sampling thread. */
void fault_handler_cover_thread(void);
/* Whether a thread has been parked that may hold any lock, malloc's too. */
bool fault_handler_tripped(void);
