#include "proc/base/clock.h"

#include <math.h>

double clock_seconds(clockid_t clock)
{
    struct timespec now;
    if (clock_gettime(clock, &now) != 0)
        return NAN;
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

struct timespec clock_timespec(double seconds)
{
    seconds = fmax(seconds, 0);
    return (struct timespec){(time_t)seconds, (long)((seconds - floor(seconds)) * 1e9)};
}

void clock_sleep(double seconds)
{
    struct timespec length = clock_timespec(seconds);
    nanosleep(&length, NULL);
}

static struct short_text date(double unix_s, struct tm *(*split)(const time_t *, struct tm *),
                              const char *format)
{
    struct short_text label = {"unknown"};
    struct tm parts;
    if (!(fabs(unix_s) < 1e11))
        return label;
    time_t whole = (time_t)floor(unix_s);
    if (split(&whole, &parts))
        strftime(label.text, sizeof label.text, format, &parts);
    return label;
}

struct short_text clock_iso(double unix_s)
{
    return date(unix_s, gmtime_r, "%Y-%m-%dT%H:%M:%SZ");
}

struct short_text clock_local(double unix_s)
{
    return date(unix_s, localtime_r, "%Y-%m-%d %H:%M");
}
