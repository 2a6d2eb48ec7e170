#include "unwind/unwinder.h"

void unwinder_warn(struct unwinder *unwinder, const char *code, const char *subject,
                   const char *message)
{
    unwinder->listener.warn(unwinder->listener.context, code, subject, message);
}

void unwinder_warn_refused(struct unwinder *unwinder)
{
    unwinder_warn(
        unwinder, "memory-unreadable", "",
        "process_vm_readv is refused here, as by a container's seccomp profile, so stacks lack "
        "Python frames and waits lack their callers; all else is recorded");
}
