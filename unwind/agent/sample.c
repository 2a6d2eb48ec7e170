/* The work of the signal handler. It takes no lock, allocates nothing and does not unwind:
 * the thread may have been interrupted inside malloc or the loader. */
#include <errno.h>
#include <string.h>
#include <sys/uio.h>
#include <ucontext.h>

#include "unwind/agent/agent.h"

enum { RED_ZONE_BYTES = 128, PAGE_BYTES = 4096, FOREIGN_STACK_BYTES = 32 << 10 };

static ssize_t read_own(void *unused, const struct iovec *local, const struct iovec *remote,
                        size_t count)
{
    (void)unused;
    if (!agent.may_read_memory)
        return -EPERM;
    return raw_call(SYS_process_vm_readv, this_thread.tid, (long)local, (long)count, (long)remote,
                    (long)count, 0);
}

/* A coroutine's or a signal handler's stack has unknown bounds, so the kernel does the reading. */
static size_t copy_carefully(void *to, uintptr_t from, size_t length)
{
    ssize_t count =
        read_own(NULL, &(struct iovec){to, length}, &(struct iovec){(void *)from, length}, 1);
    return count > 0 ? (size_t)count : 0;
}

/* Two threads may copy an offer at once, or while it changes. A mixed one fails the reader's
 * checks. */
static enum python_status read_python(void)
{
    const struct offer *offer = &agent.ring->offers[agent.token % RING_OFFERS];
    if (offer->token == agent.token && offer->python.runtime != agent.python.runtime) {
        memcpy(&agent.python, &offer->python, sizeof agent.python);
        if (offer->token != agent.token)
            agent.python.runtime = 0;
    }
    if (!agent.python.runtime || !this_thread.python_reader)
        return PYTHON_NOT_READ;
    this_thread.python.handle = (uintptr_t)__builtin_thread_pointer();
    this_thread.python_reader->read = read_own;
    return python_read(this_thread.python_reader, &agent.python, &this_thread.python);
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

    uint64_t start_ns = agent_now_ns();
    this_thread.python.instruction = (uint64_t)context->uc_mcontext.gregs[REG_RIP];
    enum python_status status = agent.ring->closed ? PYTHON_NOT_READ : read_python();
    size_t python_length = status == PYTHON_NOT_READ ? 0 : this_thread.python_reader->length;
    struct record *record =
        agent.ring->closed
            ? NULL
            : agent_claim(RECORD_SAMPLE, sizeof(struct sample) + python_length + length);
    if (!record) {
        if (sampler_is_gone())
            threads_stop_timers();
        return;
    }
    struct sample *sample = (struct sample *)(record + 1);
    copy_registers(context, sample->registers);
    char *copy = (char *)(sample + 1) + python_length;
    if (python_length)
        memcpy(sample + 1, this_thread.python_reader->stack, python_length);
    if (on_own_stack)
        memcpy(copy, (const void *)from, length);
    else
        length = copy_carefully(copy, from, length);
    sample->python_runtime = agent.python.runtime;
    sample->python_length = (uint32_t)python_length;
    sample->python_status = status;
    sample->stack_address = from;
    sample->stack_length = (uint32_t)length;
    record->detail = periods;
    agent.sampled = true;
    agent.ring->handler_ns += agent_now_ns() - start_ns;
    ring_publish(agent.ring, record);
}
