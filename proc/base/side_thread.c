#include "proc/base/side_thread.h"

#include <signal.h>
#include <sys/prctl.h>

/* Small, since `ulimit -v` counts all of it. */
enum { STACK_BYTES = 2 << 20, SIGNAL_STACK_BYTES = 64 << 10 };

static _Thread_local struct side_thread *self;

static void *run(void *argument)
{
    self = argument;
    prctl(PR_SET_NAME, self->name);
    /* For an overflow of the stack below. A sanitizer has set one up already. */
    char signal_stack[SIGNAL_STACK_BYTES];
    stack_t before = {0};
    bool lacks_signal_stack = sigaltstack(NULL, &before) == 0 && (before.ss_flags & SS_DISABLE);
    if (lacks_signal_stack)
        sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    self->work(self->argument);
    if (lacks_signal_stack)
        sigaltstack(&before, NULL);
    return NULL;
}

bool side_thread_start(struct side_thread *thread)
{
    pthread_t id;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    bool started = pthread_create(&id, &attributes, run, thread) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

struct side_thread *side_thread_self(void)
{
    return self;
}
