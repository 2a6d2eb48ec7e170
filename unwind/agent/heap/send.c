/* Writes the records of blocks. */
#include <time.h>

#include "unwind/agent/heap/heap.h"

enum {
    STACK_SLOTS = 1024, /* the first is for stacks that are never used again */
    MOST_REUSES = 256,
};
_Static_assert((int)STACK_SLOTS <= (int)HEAP_SITES, "the sampler keeps too few stacks");

static struct known_stack {
    _Atomic uint64_t fingerprint;
    uint32_t reuses;
} known_stacks[STACK_SLOTS];

static struct {
    uint64_t token; /* a fork starts from none */
    _Atomic uint32_t count;
} lost;

static void set_mask(int how, uint64_t mask, uint64_t *old)
{
    raw_call(SYS_rt_sigprocmask, how, (long)&mask, (long)old, sizeof mask, 0, 0);
}

static void leave(uint64_t mask)
{
    agent.busy--;
    set_mask(SIG_SETMASK, mask, NULL);
}

/* Until `leave`, no handler runs: ours shares the thread's room, and the job's might never return.
 * Faults stay open, since blocking one would kill a job that handles its stack's overflow. */
static bool enter(uint64_t *mask)
{
    const uint64_t faults = 1U << (SIGSEGV - 1) | 1U << (SIGBUS - 1) | 1U << (SIGSYS - 1);
    if (heap_state != HEAP_ON || !agent.active)
        return false;
    set_mask(SIG_BLOCK, ~faults, mask);
    agent.busy++;
    /* The child of a vfork or a bare clone has our variables, but is another process. */
    if (agent.active && raw_call(SYS_getpid, 0, 0, 0, 0, 0, 0) == agent.pid) {
        if (!agent.ring->closed)
            return true;
        heap_state = HEAP_OFF;
    }
    leave(*mask);
    return false;
}

static uint32_t count_lost(void)
{
    if (lost.token != agent.token)
        lost.count = 0;
    lost.token = agent.token;
    return lost.count;
}

static bool lose(void)
{
    lost.count++;
    agent.ring->heap_lost++;
    if (sample_reader_is_gone())
        heap_state = HEAP_OFF;
    return false;
}

static bool send_without_stack(enum record_kind kind, struct heap_block block, uint64_t place)
{
    struct heap_note note = {.sequence = place ? place : agent.ring->sequence++,
                             .token = agent.token,
                             .time_ns = agent_clock_ns(CLOCK_BOOTTIME),
                             .pid = agent.outer.pid,
                             .kind = kind,
                             .block = block};
    if (ring_add_note(agent.ring, agent.blocks, &note))
        return true;
    struct record *record = agent_claim(kind, sizeof block);
    if (!record)
        return lose();
    *(struct heap_block *)(record + 1) = block;
    ring_publish_at(agent.ring, agent.blocks, record, note.sequence);
    return true;
}

static bool send_with_stack(struct heap_block block, uint32_t site, const uint64_t *registers)
{
    choice_note_capture(site);
    this_thread.python.instruction = 0;
    this_thread.python.ignores_tasks = true;
    uint64_t start_ns = agent_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    struct record *record = sample_capture(RECORD_HEAP_BEGIN, sizeof block, registers);
    sample_count_cost(start_ns);
    if (!record)
        return lose();
    struct heap_block *sent = (struct heap_block *)(record + 1);
    *sent = block;
    ((struct sample *)(sent + 1))->shielded_callee = CALLEE_HIDDEN;
    agent_publish(record);
    return true;
}

static bool send_large(struct heap_block block, uint32_t site, struct call_site from,
                       const uint64_t *registers)
{
    uint64_t fingerprint = fingerprint_take(from);
    block.site = (uint16_t)(1 + fingerprint % (STACK_SLOTS - 1));
    struct known_stack *known = &known_stacks[block.site];
    if (known->fingerprint == fingerprint && known->reuses++ < MOST_REUSES &&
        !choice_has_captures_to_spare())
        return send_without_stack(RECORD_HEAP_BEGIN, block, PLACE_NOW);
    known->fingerprint = known->reuses = 0;
    if (!send_with_stack(block, site, registers))
        return false;
    known->fingerprint = fingerprint;
    return true;
}

struct capture {
    const struct heap_block *block;
    uint32_t site;
    struct call_site from;
    uint64_t registers[REGISTER_COUNT];
    bool is_sent;
};

static void capture_block(void *untyped)
{
    struct capture *capture = untyped;
    capture->is_sent =
        capture->block->length >= HEAP_LARGE_BYTES
            ? send_large(*capture->block, capture->site, capture->from, capture->registers)
            : send_with_stack(*capture->block, capture->site, capture->registers);
}

ARCH_STACK_SWITCH(call_on_stack);

/* Capturing takes kilobytes of stack, which the job's may not have left. The registers describe
 * this function's frame, so it must stand until the stack is copied. */
static SLOW_PATH bool send_captured(const struct heap_block *block, uint32_t site,
                                    struct call_site from)
{
    struct capture capture = {block, site, from};
    arch_read_registers(capture.registers);
    struct thread_room *room = this_thread.room;
    if (room)
        call_on_stack(&capture, capture_block, room->capture_stack + sizeof room->capture_stack);
    else
        capture_block(&capture);
    return capture.is_sent;
}

bool send_beginning(struct heap_block block, uintptr_t key, uint32_t site, struct call_site from)
{
    uint64_t mask = 0;
    if (!enter(&mask))
        return false;
    block.lost = count_lost();
    struct followed stale, entry = {(uint16_t)site};
    if (block.bytes == block.length)
        entry.size_class = followed_size_class(block.length);
    /* It is there already if it was given back by a way that we do not see. */
    followed_remove(key, &stale);
    bool is_sent = false;
    if (key && !followed_add(key, entry))
        heap_report_gap(HEAP_GAP_CROWDED);
    else if (send_captured(&block, site, from))
        is_sent = true;
    else if (followed_remove(key, &stale))
        choice_note_end(site);
    leave(mask);
    return is_sent;
}

uint64_t send_keep_place(void)
{
    return heap_state == HEAP_ON && agent.active ? agent.ring->sequence++ : PLACE_NOW;
}

void send_end(enum heap_origin origin, uintptr_t address, size_t length, uint64_t place)
{
    uint64_t mask = 0;
    if (!enter(&mask))
        return;
    struct heap_block block = {address, length, .origin = origin, .lost = count_lost()};
    send_without_stack(RECORD_HEAP_END, block, place);
    leave(mask);
}
