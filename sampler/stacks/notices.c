#include "sampler/stacks/notices.h"

#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "proc/base/error.h"
#include "proc/base/text.h"
#include "proc/stack_gap.h"

void notices_say(struct notices *notices, const char *code, const char *message)
{
    size_t unused;
    if (notices->is_silent || names_find(&notices->said, code, &unused))
        return;
    names_intern(&notices->said, code);
    struct pollfd output = {STDERR_FILENO, POLLOUT};
    if (poll(&output, 1, 0) != 1 || output.revents != POLLOUT)
        return;
    /* A terminal may answer a write from the background by stopping us, and the job with us. */
    sigset_t stop, before;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &stop, &before);
    error_report(error_format("warning: %s", message));
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

char *notices_describe_gap(enum stack_gap gap, const char *role)
{
    if (gap == GAP_ATTACHED)
        return text_copy(
            "with --pid, running native code gives no stacks (for those, start the command under "
            "runprof); Python frames, waits, CPU time and memory are still recorded");
    bool waits_are_hidden = gap == GAP_SETUID || gap == GAP_NON_DUMPABLE;
    return text_format("no running stacks for %s: %s%s; its %s still recorded",
                       role && *role ? role : "the command", stack_gap_phrase(gap),
                       gap == GAP_STATIC ? " (link it dynamically to get them)" : "",
                       waits_are_hidden ? "CPU time is" : "waits, CPU time and memory are");
}
