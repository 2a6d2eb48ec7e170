#include "sampler/stacks/running.h"

#include "proc/base/clock.h"

/* A timer overruns only while its thread is in the kernel or has the signal blocked. */
#define LONGEST_SAMPLE_S 3600.0

struct running_program {
    uint32_t generation;
    bool has_modules;
    double maps_read_s;
};

static void on_started(void *context, struct agent_program *program,
                       const struct announcement *announcement)
{
    const struct running *running = context;
    const struct agent_program *parent = announcement->parent;
    program->running = allocate(1, sizeof *program->running);
    *program->running =
        (struct running_program){.generation = parent ? parent->running->generation : 0,
                                 .has_modules = announcement->forked};
    running->interface->program_start(running->unwinder, program->token, program->pid,
                                      parent ? parent->token : 0);
}

static void on_forgotten(void *context, struct agent_program *program)
{
    const struct running *running = context;
    running->interface->program_end(running->unwinder, program->token);
    free(program->running);
}

static bool is_during_dlclose(const struct record *record)
{
    return record->generation % 2 != 0;
}

static uint32_t generation_of(const struct record *record)
{
    return record->generation - record->generation % 2;
}

static void forget_unloadable(const struct running *running, struct agent_program *program)
{
    running->interface->forget_unloadable(running->unwinder, program->token);
    program->running->maps_read_s = 0;
}

/* Returns false for a record from before a dlclose that later records have already shown. */
static bool enter_generation(const struct running *running, struct agent_program *program,
                             const struct record *record)
{
    if (generation_of(record) > program->running->generation) {
        const struct heap_listener *heap = &running->router->heap;
        if (heap->unloading)
            heap->unloading(heap->context, program);
        forget_unloadable(running, program);
        program->running->generation = generation_of(record);
    }
    return generation_of(record) == program->running->generation;
}

static void share_runtimes(const struct running *running, const struct agent_program *program,
                           uint64_t known_key)
{
    struct runtimes runtimes = running->interface->find_runtimes(running->unwinder, program->token);
    struct runtime_slot *slot =
        &running->router->reader.ring->runtime_slots[program->token % RING_RUNTIME_SLOTS];
    uint64_t key = runtimes_key(&runtimes);
    bool is_in_slot = slot->token == program->token && runtimes_key(&slot->runtimes) == key;
    if (key == known_key || is_in_slot)
        return;
    slot->token = 0;
    atomic_thread_fence(memory_order_release);
    slot->runtimes = runtimes;
    slot->token = program->token;
}

static bool add_modules(const struct running *running, const struct agent_program *program,
                        const struct record *list, bool permanent)
{
    return running->interface->add_modules(running->unwinder, program->token, list + 1,
                                           list->length - sizeof *list, permanent,
                                           record_time_s(list));
}

static void on_modules(void *context, struct agent_program *program, const struct record *record)
{
    const struct running *running = context;
    bool is_first_list = !program->running->has_modules;
    if (enter_generation(running, program, record))
        add_modules(running, program, record, is_first_list);
    if (is_first_list)
        share_runtimes(running, program, 0);
    program->running->has_modules = true;
}

/* Looks for a library that was loaded after the program's last list. /proc shows the present, which
 * is good for a past sample only if nothing has been unloaded since. */
static bool find_new_modules(const struct running *running, struct agent_program *program,
                             const struct record *sample)
{
    const struct router *router = running->router;
    const struct record *list = router_upcoming(router, RECORD_MODULES, program->pid);
    if (list) {
        bool fits =
            list->token == program->token && generation_of(list) == program->running->generation;
        return fits && add_modules(running, program, list, false);
    }
    if (router_upcoming(router, RECORD_HELLO, program->pid) ||
        program->running->maps_read_s >= record_time_s(sample))
        return false;
    program->running->maps_read_s = clock_now();
    bool found = running->interface->add_mapped_now(running->unwinder, program->token);
    if (router_unloaded_since(router, program->pid))
        forget_unloadable(running, program);
    return found;
}

/* Returns false if the sample is better tried again in the next drain. */
static bool name_copy(const struct running *running, struct agent_program *program,
                      const struct record *record, const struct stack_copy *copy, bool may_defer,
                      struct named_stack *out)
{
    const struct unwinder_interface *interface = running->interface;
    if (interface->name_copy(running->unwinder, program->token, copy, UNMAPPED_REFUSE, out))
        return true;
    if (!find_new_modules(running, program, record) && may_defer)
        return false;
    return interface->name_copy(running->unwinder, program->token, copy,
                                may_defer ? UNMAPPED_REFUSE : UNMAPPED_MARK, out);
}

static struct stack_copy read_copy(struct cursor *in, struct sample *sample)
{
    cursor_read(in, sample, sizeof *sample);
    struct stack_copy copy = {
        .native = {.known_registers = UINT64_MAX,
                   .stack_address = sample->stack_address,
                   .shielded_callee = sample->shielded_callee,
                   .stack_length = sample->stack_length},
    };
    memcpy(copy.native.registers, sample->registers, sizeof sample->registers);
    for (int kind = 0; kind < RUNTIME_COUNT; kind++) {
        size_t length = sample->interpreted[kind].length;
        copy.interpreted[kind] = (struct runtime_stack){sample->interpreted[kind].status,
                                                        cursor_take(in, length), length};
    }
    copy.native.stack = cursor_take(in, sample->stack_length);
    return copy;
}

static bool on_sample(void *context, struct agent_program *program, const struct record *record,
                      bool may_defer)
{
    const struct running *running = context;
    struct cursor in = record_payload(record);
    struct sample sample;
    struct stack_copy copy = read_copy(&in, &sample);
    copy.native.time_s = record_time_s(record);
    copy.native.only_permanent =
        !enter_generation(running, program, record) || is_during_dlclose(record);
    double period_s = sample.period_us / 1e6;
    struct running_sample result = {
        .pid = record->pid,
        .tid = record->tid,
        .process = program->row,
        .time_s = record_time_s(record),
        .cpu_s = record->detail * period_s,
        .file_entry = sample.file_entry,
        .file_flags = sample.file_flags & (STACK_FLAG_AFTER_READ | STACK_FLAG_SMALL_CALL),
    };
    if (in.failed || result.cpu_s > LONGEST_SAMPLE_S)
        return true;
    if (!name_copy(running, program, record, &copy, may_defer, &result.stack))
        return false;
    running->sampled(running->context, &result);
    share_runtimes(running, program, sample.runtimes_key);
    return true;
}

void running_note(const struct running *running, struct agent_program *program,
                  const struct record *record)
{
    enter_generation(running, program, record);
}

struct named_stack running_name_earlier(const struct running *running,
                                        struct agent_program *program, const struct record *record,
                                        struct cursor in)
{
    struct sample sample;
    struct stack_copy copy = read_copy(&in, &sample);
    struct named_stack stack = {0};
    copy.is_uncounted = true;
    copy.native.time_s = record_time_s(record);
    copy.native.only_permanent =
        generation_of(record) != program->running->generation || is_during_dlclose(record);
    if (in.failed)
        return stack;
    /* /proc shows the code of no other program than the present one. */
    if (map_pointer(&running->router->by_pid, (uint64_t)program->pid) == program)
        name_copy(running, program, record, &copy, false, &stack);
    else
        running->interface->name_copy(running->unwinder, program->token, &copy, UNMAPPED_MARK,
                                      &stack);
    return stack;
}

void running_listen(struct running *running)
{
    running->router->stacks =
        (struct stack_listener){running, on_started, on_modules, on_sample, on_forgotten};
}
