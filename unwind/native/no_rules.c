#include "unwind/native/no_rules.h"

#include "unwind/native/call_sites.h"

/* BLAS kernels keep tens of KiB of work space on the stack. */
enum { SEARCHED_BYTES = 96 << 10 };

bool no_rules_at(const struct native_frame *frame)
{
    const struct module *module = frame->mapping->module;
    return module && !module->has_changed &&
           !module_has_rules(module, frame->address - frame->mapping->bias);
}

/* Whether a function that starts at `target` can reach as far as the frame. */
static bool may_hold(uint64_t target, const struct native_frame *frame)
{
    const struct mapping *mapping = frame->mapping;
    return target >= mapping->start && target <= frame->address &&
           !module_has_rules(mapping->module, target - mapping->bias) &&
           module_function_start(mapping->module, target - mapping->bias) ==
               module_function_start(mapping->module, frame->address - mapping->bias);
}

enum lead { LEADS_ELSEWHERE, LEADS_ANYWHERE, LEADS_STRAIGHT };

/* Of the call that would return to an address. */
static enum lead lead_of(struct address_space *space, uint64_t address,
                         const struct native_frame *frame)
{
    const unsigned char *code =
        address_space_code(space, address - ARCH_LONGEST_CALL_BYTES, ARCH_LONGEST_CALL_BYTES);
    int64_t distance = 0;
    enum call_kind call = code ? arch_call_before(code, &distance) : CALL_NONE;
    if (call != CALL_DIRECT)
        return call == CALL_INDIRECT ? LEADS_ANYWHERE : LEADS_ELSEWHERE;
    uint64_t target = call_sites_follow_stub(space, address + (uint64_t)distance);
    return may_hold(target, frame) ? LEADS_STRAIGHT : LEADS_ELSEWHERE;
}

static bool is_candidate(struct address_space *space, uint64_t address,
                         const struct native_frame *frame, struct caller_search *search)
{
    enum lead lead = lead_of(space, address, frame);
    const struct mapping *mapping =
        lead == LEADS_ELSEWHERE ? NULL : address_space_find(space, address - 1);
    if (!mapping || !mapping->module)
        return false;
    if (!module_has_rules(mapping->module, address - 1 - mapping->bias)) {
        search->passed_a_frame |= lead == LEADS_STRAIGHT;
        return false;
    }
    /* A library picks among its own kernels. Elsewhere such a call is likelier a leftover. */
    if (search->takes_pointers)
        return lead == LEADS_ANYWHERE && mapping->module == frame->mapping->module;
    return lead == LEADS_STRAIGHT;
}

bool no_rules_is_leftover(struct address_space *space, const struct walk *walk, size_t position)
{
    const struct native_frame *frames = walk->frames.items;
    for (size_t i = position + 2; i < walk->frames.count; i++)
        if (lead_of(space, frames[i].address + 1, &frames[position]) == LEADS_STRAIGHT)
            return true;
    return false;
}

bool no_rules_next_caller(struct address_space *space, const struct capture *capture,
                          const struct native_frame *frame, struct caller_search *search,
                          struct capture *out)
{
    uint64_t word, at = search->next_at ? search->next_at : frame->stack_pointer;
    for (; at - frame->stack_pointer < SEARCHED_BYTES && capture_word(capture, at, &word);
         at += sizeof word) {
        if (!is_candidate(space, word, frame, search))
            continue;
        search->next_at = at + sizeof word;
        *out = *capture;
        out->known_registers = 0;
        capture_set_register(out, REGISTER_INSTRUCTION, word - 1);
        capture_set_register(out, REGISTER_STACK, search->next_at);
        return true;
    }
    return false;
}
