/* Lets one thread sleep until a time, or until another has something for it. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

struct wakeup {
    pthread_mutex_t lock;
    pthread_cond_t condition;
    bool woken;
};

void wakeup_init(struct wakeup *wakeup);
/* It is remembered if nobody sleeps. */
void wakeup_send(struct wakeup *wakeup);
/* Returns whether it was woken early. `seconds` may be infinite. */
bool wakeup_sleep(struct wakeup *wakeup, double seconds);
