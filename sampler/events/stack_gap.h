/* Why some CPU time has no stack. */
#pragma once

enum stack_gap {
    GAP_NONE,
    GAP_TORN,
    GAP_STATIC,
    GAP_GO,
    GAP_FOREIGN,
    GAP_FOREIGN_PARENT,
    GAP_SETUID,
    GAP_NOT_DUMPABLE,
    GAP_AGENT_OFF,
    GAP_NOT_PRELOADED,
    GAP_ATTACHED,
    GAP_SIGNAL_TAKEN,
    GAP_SANDBOXED,
    GAP_NO_TIMER,
    GAP_SANITIZER,
    GAP_LOCKED_MEMORY,
    GAP_READ_FROM_OUTSIDE,
    GAP_BRIEF_THREADS,
    GAP_COUNT,
};

static inline const char *stack_gap_phrase(enum stack_gap gap)
{
    static const char *const phrases[GAP_COUNT] = {
        [GAP_NONE] = "",
        [GAP_TORN] = "a Python stack was changing",
        [GAP_STATIC] = "a static program",
        [GAP_GO] = "a Go program",
        [GAP_FOREIGN] = "a 32-bit or non-glibc program",
        [GAP_FOREIGN_PARENT] = "started by a 32-bit or non-glibc program",
        [GAP_SETUID] = "a setuid program",
        [GAP_NOT_DUMPABLE] = "a setuid or non-dumpable program",
        [GAP_AGENT_OFF] = "the agent is off",
        [GAP_NOT_PRELOADED] = "started without the agent, as by env -i or sudo",
        [GAP_ATTACHED] = "native code that was running before runprof attached",
        [GAP_SIGNAL_TAKEN] = "the program uses SIGURG itself",
        [GAP_SANDBOXED] = "the program sandboxed itself",
        [GAP_NO_TIMER] = "no timer could be set",
        [GAP_SANITIZER] = "ThreadSanitizer delays signals",
        [GAP_LOCKED_MEMORY] = "the program locks all its memory",
        [GAP_READ_FROM_OUTSIDE] =
            "native threads, and Python stacks that changed while read from outside",
        [GAP_BRIEF_THREADS] = "threads too brief to sample, or that block the signal",
    };
    return phrases[gap];
}
