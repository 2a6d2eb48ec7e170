/* The work of the signal handler. It takes no lock, allocates nothing and does not unwind:
 * the thread may have been interrupted inside malloc or the loader. */
#include <errno.h>
#include <string.h>
#include <sys/uio.h>
#include <time.h>
#include <ucontext.h>

#include "unwind/agent/agent.h"

enum { FOREIGN_STACK_BYTES = 32 << 10 };

/* What the kernel is about to copy has mostly left the cache, and it would wait for each piece in
 * turn. A prefetch cannot fault, whatever its address. */
static void prefetch(const struct iovec *local, const struct iovec *remote, size_t count)
{
    enum { LINE_BYTES = 64, MOST_BYTES = 4 * LINE_BYTES };
    for (size_t i = 0; i < count; i++) {
        for (size_t at = 0; at < remote[i].iov_len && at < MOST_BYTES; at += LINE_BYTES) {
            __builtin_prefetch((const void *)((uintptr_t)remote[i].iov_base + at));
            __builtin_prefetch((char *)local[i].iov_base + at, 1);
        }
    }
}

static ssize_t read_own(void *unused, const struct iovec *local, const struct iovec *remote,
                        size_t count)
{
    (void)unused;
    if (!agent.may_read_memory)
        return -EPERM;
    prefetch(local, remote, count);
    return raw_call(SYS_process_vm_readv, this_thread.tid, (long)local, (long)count, (long)remote,
                    (long)count, 0);
}

/* The kernel reads a mask before it looks at what to do with it. */
static bool is_readable(uintptr_t page)
{
    return raw_call(SYS_rt_sigprocmask, -1, (long)page, 0, sizeof(uint64_t), 0, 0) == -EINVAL;
}

/* Even a thread's own stack may have holes, such as the guard pages of coroutines that were carved
 * out of it. So the kernel does the reading, and stops at the first. Where it may not, each page is
 * tried first; and of a foreign stack only one, since other threads may unmap its neighbours. */
static size_t copy_stack(void *to, uintptr_t from, size_t length, bool is_own)
{
    ssize_t count =
        read_own(NULL, &(struct iovec){to, length}, &(struct iovec){(void *)from, length}, 1);
    if (count > 0 || count == -EFAULT)
        return count > 0 ? (size_t)count : 0;
    uintptr_t end = from - from % ARCH_SMALLEST_PAGE_BYTES,
              last = is_own ? from + length : from + 1;
    while (end < last && is_readable(end))
        end += ARCH_SMALLEST_PAGE_BYTES;
    size_t readable = end > from ? end - from : 0;
    length = readable < length ? readable : length;
    memcpy(to, (const void *)from, length);
    return length;
}

size_t sample_copy_memory(void *to, uintptr_t from, size_t length)
{
    return copy_stack(to, from, length, true);
}

/* Two threads may copy the slot at once, or while it changes. A mixed one fails the reader's
 * checks. */
static bool can_read_runtimes(void)
{
    const struct runtime_slot *slot = &agent.ring->runtime_slots[agent.token % RING_RUNTIME_SLOTS];
    if (slot->token == agent.token &&
        runtimes_key(&slot->runtimes) != runtimes_key(&agent.runtimes)) {
        memcpy(&agent.runtimes, &slot->runtimes, sizeof agent.runtimes);
        atomic_thread_fence(memory_order_acquire);
        if (slot->token != agent.token)
            memset(&agent.runtimes, 0, sizeof agent.runtimes);
    }
    return runtimes_key(&agent.runtimes) && this_thread.room;
}

static struct runtime_thread own_thread(uintptr_t stack_pointer)
{
    static struct r_reader r_reader;
    this_thread.python.stack_pointer = stack_pointer;
    this_thread.python.handle = arch_thread_handle();
    return (struct runtime_thread){{read_own},
                                   agent.pid,
                                   &this_thread.python,
                                   this_thread.tid == agent.pid ? &r_reader : NULL};
}

uint64_t sample_interpreted_place(void)
{
    if (!can_read_runtimes())
        return 0;
    struct runtime_thread thread = own_thread((uintptr_t)__builtin_frame_address(0));
    return runtimes_place(&this_thread.room->readers, &agent.runtimes, &thread);
}

/* Returns their length in all. */
static size_t read_interpreted(uintptr_t stack_pointer, struct runtime_stack stacks[RUNTIME_COUNT])
{
    if (!can_read_runtimes())
        return 0;
    struct runtime_thread thread = own_thread(stack_pointer);
    runtimes_read(&this_thread.room->readers, &agent.runtimes, &thread, stacks);
    size_t length = 0;
    for (int kind = 0; kind < RUNTIME_COUNT; kind++)
        length += stacks[kind].length;
    return length;
}

/* Returns the end of what it wrote after the sample. */
static char *put_interpreted(struct sample *sample,
                             const struct runtime_stack stacks[RUNTIME_COUNT])
{
    char *out = (char *)(sample + 1);
    sample->runtimes_key = runtimes_key(&agent.runtimes);
    for (int kind = 0; kind < RUNTIME_COUNT; kind++) {
        sample->interpreted[kind].length = (uint32_t)stacks[kind].length;
        sample->interpreted[kind].status = stacks[kind].status;
        if (stacks[kind].length)
            memcpy(out, stacks[kind].bytes, stacks[kind].length);
        out += stacks[kind].length;
    }
    return out;
}

/* A full ring means a busy sampler, or a dead one. */
bool sample_reader_is_gone(void)
{
    return agent.ring->closed ||
           (!agent.has_own_pids && raw_call(SYS_kill, agent.ring->reader, 0, 0, 0, 0, 0) == -ESRCH);
}

/* An epilogue leaves saved registers just below the stack pointer. The page below may be a guard.
 */
static uintptr_t copy_start(uintptr_t stack_pointer)
{
    uintptr_t into_page = stack_pointer % ARCH_SMALLEST_PAGE_BYTES;
    return stack_pointer - (into_page > ARCH_RED_ZONE_BYTES ? ARCH_RED_ZONE_BYTES : into_page);
}

struct record *sample_capture(enum record_kind kind, size_t lead_bytes,
                              const uint64_t registers[REGISTER_COUNT])
{
    uintptr_t from = copy_start(registers[REGISTER_STACK]);
    bool on_own_stack = from >= this_thread.stack_low && from < this_thread.stack_high;
    size_t length = on_own_stack ? this_thread.stack_high - from : FOREIGN_STACK_BYTES;
    length = length < STACK_COPY_LIMIT_BYTES ? length : STACK_COPY_LIMIT_BYTES;
    if (agent.ring->closed)
        return NULL;

    struct runtime_stack stacks[RUNTIME_COUNT] = {0};
    size_t interpreted_length = read_interpreted(registers[REGISTER_STACK], stacks);
    struct record *record =
        agent_claim(kind, lead_bytes + sizeof(struct sample) + interpreted_length + length);
    if (!record)
        return NULL;
    struct sample *sample = (struct sample *)((char *)(record + 1) + lead_bytes);
    memset(sample, 0, sizeof *sample);
    memcpy(sample->registers, registers, sizeof sample->registers);
    char *copy = put_interpreted(sample, stacks);
    sample->stack_length = (uint32_t)copy_stack(copy, from, length, on_own_stack);
    sample->stack_address = from;
    agent.sampled = true;
    return record;
}

void sample_count_cost(uint64_t start_cpu_ns)
{
    agent.ring->handler_ns += agent_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns;
}

static void send_sample(const ucontext_t *context, uint32_t periods)
{
    uint64_t registers[REGISTER_COUNT];
    arch_copy_registers(context, registers);
    this_thread.python.instruction = registers[REGISTER_INSTRUCTION];
    this_thread.python.ignores_tasks = false;
    struct record *record = sample_capture(RECORD_SAMPLE, 0, registers);
    if (!record) {
        if (sample_reader_is_gone())
            threads_stop_timers();
        return;
    }
    struct sample *sample = (struct sample *)(record + 1);
    sample->shielded_callee = (uintptr_t)this_thread.shielded_callee;
    sample->period_us = this_thread.schedule.period_us;
    files_describe_sample(context, (uint64_t)periods * sample->period_us * 1000, sample);
    record->detail = periods;
    agent_publish(record);
}

static void take_if_due(const ucontext_t *context)
{
    uint64_t start_ns = agent_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint32_t periods = schedule_take(&this_thread.schedule, start_ns);
    if (periods) {
        agent.sampled_us += (uint64_t)periods * this_thread.schedule.period_us;
        send_sample(context, periods);
    }
    if (periods || this_thread.schedule.is_opening)
        threads_follow_period();
    sample_count_cost(start_ns);
}

void sample_take(const ucontext_t *context)
{
    agent.busy++;
    if (agent.active)
        take_if_due(context);
    agent.busy--;
}

bool sample_await_quiet(void)
{
    enum { PATIENCE_NS = 1000000000 };
    uint64_t start_ns = agent.busy ? agent_clock_ns(CLOCK_BOOTTIME) : 0;
    while (agent.busy) {
        if (agent_clock_ns(CLOCK_BOOTTIME) - start_ns > PATIENCE_NS)
            return false;
        raw_call(SYS_sched_yield, 0, 0, 0, 0, 0, 0);
    }
    return true;
}
