/* Stands in for the calls of libcuda that wait. Each takes the seconds that the GPU would need.
 * Stripped, it has nameless inner frames, as the driver does. */
#include <sched.h>

#include "tests/workloads/workload.h"

int cuCtxSynchronize(double seconds);
int cuMemcpyDtoH_v2(double seconds);
int cuEventSynchronize(double seconds);
int cuModuleLoadData(double seconds);

static NOINLINE void spin_for(double seconds, int yields)
{
    double end = now(CLOCK_THREAD_CPUTIME_ID) + seconds;
    while (now(CLOCK_THREAD_CPUTIME_ID) < end) {
        spin(200000);
        if (yields)
            sched_yield();
    }
}

/* The driver's own thread is in poll all the while, and looks like the likelier cause. */
static void *handle_events(void *milliseconds)
{
    poll(NULL, 0, *(int *)milliseconds);
    return NULL;
}

int cuCtxSynchronize(double seconds)
{
    spin_for(seconds, 0);
    return 0;
}

int cuMemcpyDtoH_v2(double seconds)
{
    spin_for(seconds, 1);
    return 0;
}

int cuEventSynchronize(double seconds)
{
    int milliseconds = (int)(1000 * seconds);
    pthread_t handler;
    CHECK(pthread_create(&handler, NULL, handle_events, &milliseconds) == 0);
    return pthread_join(handler, NULL) != 0;
}

/* This one works. */
int cuModuleLoadData(double seconds)
{
    spin_for(seconds, 0);
    return 0;
}
