/* Each thread's signal stack. The kernel is given only ours, since the job may have freed or reused
 * the one that it registered. The job is shown its own, and handlers.c runs its handlers there. */
#include <errno.h>
#include <sys/mman.h>

#include "unwind/agent/agent.h"

enum {
    GUARD_BYTES = ARCH_LARGEST_PAGE_BYTES,
    /* The kernel's frame alone can take 11 KB, and a handler of the job's stays here if it came
     * while another was being moved. */
    STACK_BYTES = 128 << 10,
    MAPPING_BYTES = GUARD_BYTES + STACK_BYTES + sizeof(struct thread_room),
};

/* SS_AUTODISARM, which libc's headers lack. Only the kernel can keep its promise. */
#define DISARMS_ITSELF (1U << 31)

static atomic_size_t mapped_bytes;

static long set_real(const stack_t *stack, stack_t *old)
{
    return raw_call(SYS_sigaltstack, (long)stack, (long)old, 0, 0, 0, 0);
}

static bool ours_is_real(void)
{
    stack_t real = {0};
    return this_thread.room && set_real(NULL, &real) == 0 &&
           real.ss_sp == this_thread.own_stack.ss_sp;
}

/* The kernel judges the flags and the size, without being told the address. */
static long judge(stack_t stack)
{
    uint64_t all = UINT64_MAX, mask = 0;
    raw_call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&all, (long)&mask, sizeof mask, 0, 0);
    stack.ss_sp = NULL;
    long result = set_real(&stack, NULL);
    set_real(&this_thread.own_stack, NULL);
    raw_call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&mask, 0, sizeof mask, 0, 0);
    return result;
}

long signal_stack_system_call(const stack_t *stack, stack_t *old)
{
    if (!ours_is_real())
        return set_real(stack, old);
    stack_t shown = this_thread.signal_stack;
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    bool in_use =
        shown.ss_size && (stack_holds(shown, here) || stack_holds(this_thread.own_stack, here));
    shown.ss_flags |= in_use ? SS_ONSTACK : 0;
    if (stack && in_use)
        return -EPERM;
    if (stack && (stack->ss_flags & DISARMS_ITSELF))
        agent_stand_down(STOOD_DOWN_SIGNAL_STACK);
    bool follows = agent.active;
    if (stack) {
        long result = follows ? judge(*stack) : set_real(stack, NULL);
        if (result < 0)
            return result;
    }
    if (stack && follows) {
        this_thread.signal_stack = stack->ss_flags & SS_DISABLE
                                       ? (stack_t){.ss_flags = SS_DISABLE}
                                       : (stack_t){stack->ss_sp, 0, stack->ss_size};
    }
    if (old)
        *old = shown;
    return 0;
}

EXPORTED int sigaltstack(const stack_t *stack, stack_t *old)
{
    return (int)as_libc_result(signal_stack_system_call(stack, old));
}

stack_t signal_stack_map(void)
{
    if (!limits_allow_stacks(mapped_bytes + MAPPING_BYTES))
        return (stack_t){0};
    char *memory = mmap(NULL, MAPPING_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return (stack_t){0};
    mprotect(memory, GUARD_BYTES, PROT_NONE);
    mapped_bytes += MAPPING_BYTES;
    return (stack_t){.ss_sp = memory + GUARD_BYTES, .ss_size = STACK_BYTES};
}

void signal_stack_unmap(stack_t stack)
{
    munmap((char *)stack.ss_sp - GUARD_BYTES, MAPPING_BYTES);
    mapped_bytes -= MAPPING_BYTES;
}

bool signal_stack_install(stack_t stack)
{
    if (!stack.ss_sp)
        return false;
    set_real(NULL, &this_thread.signal_stack);
    this_thread.own_stack = stack;
    this_thread.room = (struct thread_room *)stack_top(stack);
    if (agent.active && !(this_thread.signal_stack.ss_flags & DISARMS_ITSELF) &&
        set_real(&stack, NULL) == 0)
        return true;
    signal_stack_release();
    return false;
}

void signal_stack_give_back(void)
{
    bool go_may_rely_on_ours = agent.handlers_stay_put && !this_thread.signal_stack.ss_size;
    if (!go_may_rely_on_ours && ours_is_real())
        set_real(&this_thread.signal_stack, NULL);
}

void signal_stack_release(void)
{
    /* This fails if the thread is leaving from a handler on our stack, which must then stay. */
    if (!this_thread.room || (ours_is_real() && set_real(&this_thread.signal_stack, NULL) != 0))
        return;
    stack_t stack = this_thread.own_stack;
    this_thread.room = NULL;
    this_thread.own_stack = (stack_t){0};
    signal_stack_unmap(stack);
}
