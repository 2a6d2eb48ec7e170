/* Brings librt into a job late, as a Python module does. With the timer_t of another version of
 * timer_create, the other two calls fail or crash. */
#include <signal.h>
#include <time.h>

int try_timer(void);

int try_timer(void)
{
    timer_t timers[2] = {0};
    struct sigevent event = {.sigev_notify = SIGEV_NONE};
    struct itimerspec times = {.it_value = {100}};
    for (int i = 0; i < 2; i++)
        if (timer_create(CLOCK_MONOTONIC, &event, &timers[i]) != 0 ||
            timer_settime(timers[i], 0, &times, NULL) != 0)
            return 1;
    return timer_delete(timers[0]) || timer_delete(timers[1]);
}
