#include "proc/base/wakeup.h"

#include <errno.h>
#include <math.h>

#include "proc/base/clock.h"

void wakeup_init(struct wakeup *wakeup)
{
    pthread_condattr_t clock;
    pthread_condattr_init(&clock);
    pthread_condattr_setclock(&clock, CLOCK_MONOTONIC);
    pthread_cond_init(&wakeup->condition, &clock);
    pthread_mutex_init(&wakeup->lock, NULL);
    wakeup->woken = false;
}

void wakeup_send(struct wakeup *wakeup)
{
    pthread_mutex_lock(&wakeup->lock);
    wakeup->woken = true;
    pthread_mutex_unlock(&wakeup->lock);
    pthread_cond_signal(&wakeup->condition);
}

bool wakeup_sleep(struct wakeup *wakeup, double seconds)
{
    struct timespec deadline =
        clock_timespec(clock_seconds(CLOCK_MONOTONIC) + fmin(seconds, DAY_S));
    pthread_mutex_lock(&wakeup->lock);
    while (!wakeup->woken && seconds > 0 &&
           pthread_cond_timedwait(&wakeup->condition, &wakeup->lock, &deadline) != ETIMEDOUT) {
    }
    bool woken = wakeup->woken;
    wakeup->woken = false;
    pthread_mutex_unlock(&wakeup->lock);
    return woken;
}
