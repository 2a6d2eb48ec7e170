#include "proc/stack_gap.h"

#include "proc/base/text.h"

const char *stack_gap_phrase(enum stack_gap gap)
{
    /* Format 1 stored only these words, so its reader knows the reasons by them. */
    static const char *const phrases[GAP_COUNT] = {
        [GAP_NONE] = "",
        [GAP_UNEXPLAINED] = "start, exit or chance",
        [GAP_PYTHON_CHANGING] = "a Python or R stack was changing",
        [GAP_READ_FROM_OUTSIDE] =
            "native threads, and Python or R stacks that changed while read from outside",
        [GAP_BRIEF_THREADS] = "threads too brief to sample, or that block the signal",
        [GAP_NON_DUMPABLE] = "a setuid or non-dumpable program",
        [GAP_GO] = "a Go program",
        [GAP_STATIC] = "a static program",
        [GAP_FOREIGN] = "a 32-bit or non-glibc program",
        [GAP_SETUID] = "a setuid program",
        [GAP_FOREIGN_PARENT] = "started by a 32-bit or non-glibc program",
        [GAP_AGENT_OFF] = "the agent is off",
        [GAP_NOT_PRELOADED] = "started without the agent, as by env -i or sudo",
        [GAP_ATTACHED] = "native code that was running before runprof attached",
        [GAP_SIGNAL_TAKEN] = "the program uses SIGURG itself",
        [GAP_SANDBOXED] = "the program sandboxed itself",
        [GAP_NO_TIMER] = "no timer could be set",
        [GAP_THREAD_SANITIZER] = "ThreadSanitizer delays signals",
        [GAP_MEMORY_LOCKED] = "the program locks all its memory",
        [GAP_TIGHT_LIMIT] = "ulimit -v, -d or -i leaves no room to sample",
        [GAP_SIGNAL_STACK] = "the program uses SS_AUTODISARM",
        [GAP_AGENT_NOT_IN_CONTAINER] = "runprof's files are not in the container",
        [GAP_CONTAINER_SEALED] = "runprof cannot be reached from the container",
        [GAP_CONTAINER_ENVIRONMENT] = "LD_PRELOAD or RUNPROF_RING did not pass into the container",
        [GAP_UNWINDER_FAULT] = "runprof's reader of stacks met a fault",
        [GAP_LOADING] = "loading its libraries, before sampling can start",
    };
    return phrases[gap];
}

char *stack_gap_remark(enum stack_gap gap, const char *role)
{
    if (role && *role)
        return text_format("[no stack for %s: %s]", role, stack_gap_phrase(gap));
    return text_format("[no stack: %s]", stack_gap_phrase(gap));
}
