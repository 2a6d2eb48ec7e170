#include "unwind/native/link_register.h"

#include "unwind/native/call_sites.h"
#include "unwind/native/stepper.h"

enum {
    SEARCHED_BYTES = 16 << 10, /* above the stack pointer, for the caller's return address */
    MOST_JUMPS = 2,            /* from one function into another, on the way to the caller */
    WRAPPER_BYTES = 256,       /* the longest function that is searched for such a jump */
};

/* What a function with a frame pointer saves, at the address that it then points to. */
struct frame_record {
    uint64_t frame_pointer, return_address;
};

static bool read_record(const struct capture *capture, uint64_t address, struct frame_record *out)
{
    return capture_word(capture, address, &out->frame_pointer) &&
           capture_word(capture, address + ARCH_RETURN_ADDRESS_OFFSET, &out->return_address) &&
           out->frame_pointer > address;
}

static struct capture at_call(struct capture capture, uint64_t return_address,
                              uint64_t stack_pointer, uint64_t frame_pointer)
{
    capture.known_registers = 0;
    capture_set_register(&capture, REGISTER_INSTRUCTION, return_address - 1);
    capture_set_register(&capture, REGISTER_STACK, stack_pointer);
    capture_set_register(&capture, REGISTER_FRAME, frame_pointer);
    return capture;
}

/* A record lacks the stack pointer. The rules say how far below the next record that lies. */
static bool return_through(struct address_space *space, const struct capture *capture,
                           struct frame_record record, struct capture *out)
{
    struct frame_layout layout;
    *out = at_call(*capture, record.return_address, record.frame_pointer, record.frame_pointer);
    if (!stepper_layout(space, out, &layout) ||
        layout.return_address_at != layout.frame_pointer_at + ARCH_RETURN_ADDRESS_OFFSET)
        return false;
    out->registers[REGISTER_STACK] -= layout.frame_pointer_at - record.frame_pointer;
    return true;
}

/* Its functions keep frame pointers, but may not have made a record yet, or ever. */
static bool leave_vdso(struct address_space *space, const struct capture *capture,
                       const struct mapping *vdso, struct capture *out)
{
    struct frame_record record = {capture->registers[REGISTER_FRAME],
                                  arch_plain_address(capture->registers[REGISTER_LINK])};
    for (struct frame_record saved;; record = saved) {
        bool is_inside = record.return_address >= vdso->start && record.return_address < vdso->end;
        if (!read_record(capture, record.frame_pointer, &saved) ||
            (!is_inside && saved.return_address != record.return_address))
            return !is_inside && return_through(space, capture, record, out);
    }
}

static bool leave_code_without_rules(struct address_space *space, const struct capture *capture,
                                     const struct native_frame *leaf, struct capture *out)
{
    if (leaf->mapping->module == space->module_cache->vdso)
        return leave_vdso(space, capture, leaf->mapping, out);
    const unsigned char *code =
        address_space_code(space, leaf->address - STUB_BYTES, (size_t)2 * STUB_BYTES);
    *out = *capture;
    out->registers[REGISTER_INSTRUCTION] =
        arch_plain_address(capture->registers[REGISTER_LINK]) - 1;
    return code && arch_is_in_stub(code);
}

/* The search for a blocked thread's caller. */
struct search {
    struct address_space *space;
    const struct capture *capture;
    struct code_range leaf;
    uint64_t stack_pointer; /* the caller's */
    uint64_t slot;          /* where it may have saved its return address */
};

/* The agent's function of the same name passes a call on. */
static bool is_agents_for(struct code_range function, struct code_range leaf)
{
    const struct mapping *agent = function.mapping, *library = leaf.mapping;
    const char *name = agent && agent->is_shield
                           ? module_export_at(agent->module, function.start - agent->bias)
                           : NULL;
    return name && module_symbol(library->module, name, NULL) == leaf.start - library->bias;
}

static bool is_wrapper(struct code_range function)
{
    return function.end - function.start <= WRAPPER_BYTES;
}

static bool leads_to_leaf(const struct search *search, struct code_range caller,
                          struct call_site site)
{
    if (is_agents_for(caller, search->leaf))
        return true;
    if (site.kind == CALL_INDIRECT)
        return false;
    struct code_range called = call_sites_function(search->space, site.target);
    if (called.start == search->leaf.start || is_agents_for(called, search->leaf))
        return true;
    for (struct call_site jump = {0};
         is_wrapper(called) && call_sites_next(search->space, called, &jump);)
        if (jump.kind == CALL_BY_JUMP &&
            call_sites_function(search->space, jump.target).start == search->leaf.start)
            return true;
    return false;
}

static bool find_call(const struct search *search, struct code_range caller,
                      struct leaf_caller *out)
{
    uint64_t record_at = search->slot - ARCH_RETURN_ADDRESS_OFFSET;
    unsigned found = 0;
    for (struct call_site site = {0}; found < 2 && call_sites_next(search->space, caller, &site);) {
        if (site.kind == CALL_BY_JUMP)
            continue;
        struct capture then = at_call(*search->capture, site.end, search->stack_pointer, record_at);
        struct frame_layout layout;
        /* A function has one layout for all its calls. */
        if (!stepper_layout(search->space, &then, &layout) ||
            layout.return_address_at != search->slot)
            break;
        if (!leads_to_leaf(search, caller, site))
            continue;
        if (layout.frame_pointer_at != record_at)
            then.known_registers &= ~((uint64_t)1 << REGISTER_FRAME);
        out->capture = then;
        out->stand_in_address = found++ ? caller.start : 0;
    }
    return found;
}

/* NOLINTNEXTLINE(misc-no-recursion): MOST_JUMPS deep */
static bool find_call_from(const struct search *search, uint64_t target, unsigned jumps,
                           struct leaf_caller *out)
{
    struct code_range caller = call_sites_function(search->space, target);
    if (find_call(search, caller, out))
        return true;
    for (struct call_site jump = {0};
         jumps < MOST_JUMPS && is_wrapper(caller) && call_sites_next(search->space, caller, &jump);)
        if (jump.kind == CALL_BY_JUMP && find_call_from(search, jump.target, jumps + 1, out))
            return true;
    return false;
}

/* If a leaf that the agent stands in front of was called from a function that returns into the
 * agent, that function is the agent's too, and would be hidden whichever it is. */
static bool is_called_within_agent(const struct search *search, struct frame_record record)
{
    const struct mapping *agent = address_space_find(search->space, record.return_address);
    const struct mapping *library = search->leaf.mapping;
    if (!agent || !agent->is_shield || !agent->module || !library)
        return false;
    const char *name = module_export_at(library->module, search->leaf.start - library->bias);
    return name && module_symbol(agent->module, name, NULL);
}

static bool infer_caller(struct address_space *space, const struct capture *capture,
                         const struct native_frame *leaf, struct leaf_caller *out)
{
    struct capture linked = *capture;
    struct frame_layout layout;
    capture_set_register(&linked, REGISTER_LINK, leaf->address + ARCH_LONGEST_CALL_BYTES);
    if (!stepper_layout(space, &linked, &layout) || layout.return_address_at)
        return false;
    struct search search = {space, capture, call_sites_function_around(space, leaf->address),
                            layout.end, layout.end};
    struct frame_record record;
    /* As gcc lays most frames out. Anything beyond the record is then not the caller's. */
    bool starts_with_record = read_record(capture, layout.end, &record) &&
                              call_sites_before(space, record.return_address).kind != CALL_NONE;
    if (starts_with_record && is_called_within_agent(&search, record))
        return return_through(space, capture, record, &out->capture);
    uint64_t end = layout.end + (starts_with_record ? sizeof record : SEARCHED_BYTES);
    for (uint64_t word;
         search.leaf.mapping && search.slot < end && capture_word(capture, search.slot, &word);
         search.slot += sizeof word) {
        struct call_site site = call_sites_before(space, word);
        if (site.kind == CALL_DIRECT && find_call_from(&search, site.target, 0, out))
            return true;
    }
    /* A call through a pointer leaves nothing to name the caller by. */
    out->is_one_further = true;
    return starts_with_record && return_through(space, capture, record, &out->capture);
}

bool link_register_find_caller(struct address_space *space, const struct capture *capture,
                               const struct native_frame *leaf, struct leaf_caller *out)
{
    *out = (struct leaf_caller){.is_inferred = !(capture->known_registers >> REGISTER_LINK & 1)};
    if (!leaf->mapping->module)
        return false;
    return out->is_inferred ? infer_caller(space, capture, leaf, out)
                            : leave_code_without_rules(space, capture, leaf, &out->capture);
}
