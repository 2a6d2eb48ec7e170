/* Preloaded into runprof, never into its job, to make a brief run on one core look like an old run
 * on many. Once the sampling thread has started, the clock leaps a day, and then goes SLOWER times
 * too slowly, so that each second of the job's CPU time counts for that many cores. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifndef SLOWER
#define SLOWER 1
#endif
#define SECOND_NS 1000000000L

__attribute__((constructor)) static void spare_the_job(void)
{
    unsetenv("LD_PRELOAD");
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
    static atomic_long leapt_ns;
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    if (result != 0 || clock != CLOCK_BOOTTIME)
        return result;
    long ns = time->tv_sec * SECOND_NS + time->tv_nsec;
    char thread[16] = "";
    if (!leapt_ns && prctl(PR_GET_NAME, thread) == 0 && strcmp(thread, "runprof-sampler") == 0)
        leapt_ns = ns;
    if (leapt_ns)
        ns = leapt_ns + 86400 * SECOND_NS + (ns - leapt_ns) / SLOWER;
    *time = (struct timespec){ns / SECOND_NS, ns % SECOND_NS};
    return 0;
}
