/* The work of the signal handler. It takes no lock, allocates nothing and does not unwind:
 * the thread may have been interrupted inside malloc or the loader. */
#include <errno.h>
#include <string.h>
#include <sys/uio.h>
#include <ucontext.h>

#include "unwind/agent/agent.h"

enum { RED_ZONE_BYTES = 128, PAGE_BYTES = 4096, FOREIGN_STACK_BYTES = 32 << 10 };

/* A coroutine's or a signal handler's stack has unknown bounds, so the kernel does the reading. */
static size_t copy_carefully(void *to, uintptr_t from, size_t length)
{
    struct iovec local = {to, length}, remote = {(void *)from, length};
    long count =
        raw_call(SYS_process_vm_readv, this_thread.tid, (long)&local, 1, (long)&remote, 1, 0);
    return count > 0 ? (size_t)count : 0;
}

static void copy_registers(const ucontext_t *context, uint64_t *out)
{
    static const int order[REGISTER_COUNT] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                              REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                              REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (int i = 0; i < REGISTER_COUNT; i++)
        out[i] = (uint64_t)context->uc_mcontext.gregs[order[i]];
}

/* A full ring means a busy sampler, or a dead one. */
static bool sampler_is_gone(void)
{
    return agent.ring->closed || raw_call(SYS_kill, agent.ring->reader, 0, 0, 0, 0, 0) == -ESRCH;
}

void sample_take(const ucontext_t *context, unsigned periods)
{
    if (!agent.active)
        return;
    uintptr_t pointer = (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
    /* An epilogue leaves saved registers just below the stack pointer. The page below may be a
     * guard. */
    uintptr_t from = pointer % PAGE_BYTES >= RED_ZONE_BYTES ? pointer - RED_ZONE_BYTES
                                                            : pointer - pointer % PAGE_BYTES;
    bool on_own_stack = from >= this_thread.stack_low && from < this_thread.stack_high;
    size_t length = on_own_stack ? this_thread.stack_high - from : FOREIGN_STACK_BYTES;
    length = length < STACK_COPY_LIMIT_BYTES ? length : STACK_COPY_LIMIT_BYTES;

    struct record *record =
        agent.ring->closed ? NULL : agent_claim(RECORD_SAMPLE, sizeof(struct sample) + length);
    if (!record) {
        if (sampler_is_gone())
            threads_stop_timers();
        return;
    }
    struct sample *sample = (struct sample *)(record + 1);
    copy_registers(context, sample->registers);
    if (on_own_stack)
        memcpy(sample + 1, (const void *)from, length);
    else
        length = copy_carefully(sample + 1, from, length);
    sample->stack_address = from;
    sample->stack_length = (uint32_t)length;
    record->detail = periods;
    agent.sampled = true;
    agent.ring->handler_ns += agent_now_ns() - record->time_ns;
    ring_publish(agent.ring, record);
}
