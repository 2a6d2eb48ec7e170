/* Clocks, as seconds, and dates. */
#pragma once

#include <time.h>

#include "proc/base/units.h"

/* NAN if the clock cannot be read. */
double clock_seconds(clockid_t clock);

/* The clock of all durations: it is never stepped, and counts while the machine sleeps. */
static inline double clock_now(void)
{
    return clock_seconds(CLOCK_BOOTTIME);
}

struct timespec clock_timespec(double seconds);
void clock_sleep(double seconds);

/* Seconds since 1970 as 2026-01-31T09:00:00Z. */
struct short_text clock_iso(double unix_s);
/* The same in the local time zone, to the minute, for people. */
struct short_text clock_local(double unix_s);
