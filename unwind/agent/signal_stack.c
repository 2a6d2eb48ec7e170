/* Each thread's signal stack, while the job is shown the one that it set. */
#include <errno.h>
#include <sys/mman.h>

#include "unwind/agent/agent.h"

enum { GUARD_BYTES = ARCH_PAGE_BYTES, ROOMY_STACK_BYTES = 32 << 10 };

/* The job's own signal stacks that are in use, by timer slot. */
static void *_Atomic claimed[TIMER_LIMIT];

static size_t mapping_bytes(size_t stack_bytes)
{
    return GUARD_BYTES + stack_bytes + sizeof(struct python_reader);
}

static long set_real(const stack_t *stack, stack_t *old)
{
    return raw_call(SYS_sigaltstack, (long)stack, (long)old, 0, 0, 0, 0);
}

/* A crash handler may give all threads one stack. Samples, unlike crashes, come at the same time.
 */
static bool claim(void *stack)
{
    if (!this_thread.timer_slot)
        return stack;
    claimed[this_thread.timer_slot - 1] = stack;
    for (int slot = 0; stack && slot < TIMER_LIMIT; slot++)
        if (claimed[slot] == stack && slot != this_thread.timer_slot - 1)
            return false;
    return stack;
}

/* The job's own serves if it has room for our handler on top of one of its own. */
bool signal_stack_choose(void)
{
    const stack_t *wanted = &this_thread.signal_stack;
    bool roomy = !(wanted->ss_flags & SS_DISABLE) && wanted->ss_size >= ROOMY_STACK_BYTES;
    bool jobs_serves = claim(roomy ? wanted->ss_sp : NULL);
    return set_real(jobs_serves ? wanted : &this_thread.own_stack, NULL) == 0;
}

EXPORTED int sigaltstack(const stack_t *stack, stack_t *old)
{
    stack_t real = {0}, shown = this_thread.signal_stack;
    void *ours = this_thread.own_stack.ss_sp;
    /* The kernel is the judge of whether the request is valid. */
    long result = set_real(stack, &real);
    if (result < 0) {
        errno = (int)-result;
        return -1;
    }
    if (ours && stack) {
        set_real(NULL, &this_thread.signal_stack);
        signal_stack_choose();
    }
    if (!(shown.ss_flags & SS_DISABLE))
        shown.ss_flags |= real.ss_flags & SS_ONSTACK;
    if (old)
        *old = ours && real.ss_sp == ours ? shown : real;
    return 0;
}

stack_t signal_stack_map(size_t bytes)
{
    char *memory = mmap(NULL, mapping_bytes(bytes), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return (stack_t){0};
    mprotect(memory, GUARD_BYTES, PROT_NONE);
    return (stack_t){.ss_sp = memory + GUARD_BYTES, .ss_size = bytes};
}

void signal_stack_unmap(stack_t stack)
{
    munmap((char *)stack.ss_sp - GUARD_BYTES, mapping_bytes(stack.ss_size));
}

bool signal_stack_install(stack_t stack)
{
    if (!stack.ss_sp)
        return false;
    this_thread.own_stack = stack;
    this_thread.python_reader = (struct python_reader *)((char *)stack.ss_sp + stack.ss_size);
    set_real(NULL, &this_thread.signal_stack);
    return signal_stack_choose();
}

void signal_stack_release(void)
{
    claim(NULL);
    /* This fails if the thread is leaving from a handler on our stack, which must then stay. */
    if (this_thread.own_stack.ss_sp && set_real(&this_thread.signal_stack, NULL) == 0) {
        this_thread.python_reader = NULL;
        signal_stack_unmap(this_thread.own_stack);
        this_thread.own_stack = (stack_t){0};
    }
}

void signal_stack_forget_claims(void)
{
    for (int slot = 0; slot < TIMER_LIMIT; slot++)
        if (claimed[slot])
            claimed[slot] = NULL;
}
