/* The work of the signal handler. It takes no lock, allocates nothing and does not unwind:
 * the thread may have been interrupted inside malloc or the loader. */
#include <errno.h>
#include <string.h>
#include <sys/uio.h>
#include <time.h>
#include <ucontext.h>

#include "unwind/agent/agent.h"

enum { FOREIGN_STACK_BYTES = 32 << 10 };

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

/* Two threads may copy the slot at once, or while it changes. A mixed one fails the reader's
 * checks. */
static enum python_status read_python(void)
{
    const struct python_layout_slot *slot =
        &agent.ring->python_layout_slots[agent.token % RING_PYTHON_SLOTS];
    if (slot->token == agent.token && slot->python.runtime != agent.python.runtime) {
        memcpy(&agent.python, &slot->python, sizeof agent.python);
        if (slot->token != agent.token)
            agent.python.runtime = 0;
    }
    if (!agent.python.runtime || !this_thread.python_reader)
        return PYTHON_NOT_READ;
    this_thread.python.handle = arch_thread_handle();
    this_thread.python_reader->read = read_own;
    return python_read(this_thread.python_reader, &agent.python, &this_thread.python);
}

/* A full ring means a busy sampler, or a dead one. */
static bool sampler_is_gone(void)
{
    return agent.ring->closed || raw_call(SYS_kill, agent.ring->reader, 0, 0, 0, 0, 0) == -ESRCH;
}

/* An epilogue leaves saved registers just below the stack pointer. The page below may be a guard.
 */
static uintptr_t copy_start(uintptr_t stack_pointer)
{
    uintptr_t into_page = stack_pointer % ARCH_PAGE_BYTES;
    return stack_pointer - (into_page < ARCH_RED_ZONE_BYTES ? into_page : ARCH_RED_ZONE_BYTES);
}

static void send_sample(const ucontext_t *context, uint32_t periods)
{
    uint64_t registers[REGISTER_COUNT];
    arch_copy_registers(context, registers);
    uintptr_t from = copy_start(registers[REGISTER_STACK]);
    bool on_own_stack = from >= this_thread.stack_low && from < this_thread.stack_high;
    size_t length = on_own_stack ? this_thread.stack_high - from : FOREIGN_STACK_BYTES;
    length = length < STACK_COPY_LIMIT_BYTES ? length : STACK_COPY_LIMIT_BYTES;

    uint64_t start_ns = agent_clock_ns(CLOCK_BOOTTIME);
    this_thread.python.instruction = registers[REGISTER_INSTRUCTION];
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
    memcpy(sample->registers, registers, sizeof registers);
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
    sample->period_us = this_thread.schedule.period_us;
    record->detail = periods;
    agent.sampled = true;
    agent.ring->handler_ns += agent_clock_ns(CLOCK_BOOTTIME) - start_ns;
    agent_publish(record);
}

void sample_take(const ucontext_t *context)
{
    if (!agent.active)
        return;
    uint32_t periods =
        schedule_take(&this_thread.schedule, agent_clock_ns(CLOCK_THREAD_CPUTIME_ID));
    if (!periods)
        return;
    send_sample(context, periods);
    threads_follow_period();
}
