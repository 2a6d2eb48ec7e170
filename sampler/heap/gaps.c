#include "sampler/heap/gaps.h"

#include "proc/base/text.h"

static const char *stand_down_cause(enum stand_down_reason reason)
{
    switch (reason) {
    case STOOD_DOWN_SIGNAL:
        return "it uses SIGURG itself";
    case STOOD_DOWN_SECCOMP:
        return "it installed a seccomp filter";
    case STOOD_DOWN_LOCKING:
        return "it locks its memory, under a limit";
    case STOOD_DOWN_LIMIT:
        return "its limit on memory or on queued signals leaves no room (see ulimit -a)";
    case STOOD_DOWN_SIGNAL_STACK:
        return "it has a signal stack that disarms itself";
    default:
        return "sampling could not be set up in it";
    }
}

char *gaps_describe(enum heap_gap gap, enum stand_down_reason reason, const char *role)
{
    const char *what = "allocations", *cause;
    switch (gap) {
    case HEAP_GAP_OWN_ALLOCATOR:
        cause = "it has a malloc of its own (link the allocator as a shared library instead)";
        break;
    case HEAP_GAP_EARLIER_ALLOCATOR:
        cause = "an allocator comes before runprof's library in LD_PRELOAD (put it last, as in "
                "LD_PRELOAD=$LD_PRELOAD:ALLOCATOR, inside the job)";
        break;
    case HEAP_GAP_SANITIZER:
        cause = "it is built with a sanitizer";
        break;
    case HEAP_GAP_STOOD_DOWN:
        cause = stand_down_cause(reason);
        break;
    case HEAP_GAP_OWN_NEW:
        what = "C++ allocations";
        cause = "its allocator has an operator new of its own (name that library in LD_PRELOAD "
                "when you start runprof)";
        break;
    case HEAP_GAP_CROWDED:
        what = "further allocations";
        cause = "it holds more large blocks than runprof has room to follow";
        break;
    default:
        return NULL;
    }
    return text_format("--heap cannot follow the %s of %s: %s; that memory is measured, but not "
                       "given to any line",
                       what, role && *role ? role : "a process of the job", cause);
}
