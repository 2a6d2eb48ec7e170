#include "sampler/stacks/rate.h"

#include <math.h>

/* The full rate lasts until the busy cores times the run's age come to this. */
#define FULL_RATE_CORE_S 20000.0
/* One busy thread, with its helpers and the error of measuring. */
#define ALWAYS_FULL_CORES 1.5
#define LOWEST_HZ 1.0

double stack_rate_hz(double asked_hz, double elapsed_s, double busy_cores)
{
    double full_rate_cores = fmax(ALWAYS_FULL_CORES, FULL_RATE_CORE_S / fmax(elapsed_s, 1));
    double hz = asked_hz;
    while (hz * busy_cores > asked_hz * full_rate_cores && hz / 2 >= LOWEST_HZ)
        hz /= 2;
    return hz;
}
