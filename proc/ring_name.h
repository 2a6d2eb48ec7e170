/* The name of the memory that the agent shares with the sampler, as /proc shows it in a job. */
#pragma once

#define RING_NAME "runprof-ring"
