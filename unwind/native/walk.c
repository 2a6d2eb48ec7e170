#include "unwind/native/walk.h"

#include "unwind/native/frame_pointer.h"
#include "unwind/native/link_register.h"
#include "unwind/native/no_rules.h"
#include "unwind/ring.h"

/* In old releases of glibc, the code that starts a program on aarch64 had no rules to say that it
 * is the root, and programs that are built for old systems still carry it. */
static uint64_t follow_to_root(struct address_space *space, const struct capture *capture,
                               struct walk *out)
{
    enum { ENTRY_BYTES = 64 };
    uint64_t lacked = stepper_follow(space, capture, out);
    if (out->end != WALK_FAILED || out->frames.count < 2 || lacked)
        return lacked;
    const struct native_frame *last = array_last(&out->frames);
    const struct module *module = last->mapping->module;
    if (module && last->address - last->mapping->bias - module->entry_address < ENTRY_BYTES &&
        module_function_start(module, module->entry_address) != module->entry_address)
        out->end = WALK_ROOT;
    return lacked;
}

/* No frame so far saved the register, so none changed it: it is the thread's own. */
static void retry_with_frame_pointer(struct address_space *space, struct capture capture,
                                     size_t kept, struct walk *out)
{
    uint64_t frame_pointer = frame_pointer_recover(space, &capture, array_last(&out->frames));
    if (!frame_pointer)
        return;
    capture_set_register(&capture, REGISTER_FRAME, frame_pointer);
    out->frames.count = kept;
    out->recovered = true;
    follow_to_root(space, &capture, out);
}

/* An inferred caller stands only if the rules then lead all the way out. */
static void resume_in_caller(struct address_space *space, const struct capture *capture,
                             struct walk *out)
{
    struct leaf_caller caller;
    if (!link_register_find_caller(space, capture, out->frames.items, &caller))
        return;
    follow_to_root(space, &caller.capture, out);
    if (caller.is_inferred && out->end != WALK_ROOT && out->end != WALK_TRUNCATED) {
        out->frames.count = 1;
        out->end = out->end == WALK_UNMAPPED ? WALK_UNMAPPED : WALK_FAILED;
        return;
    }
    out->recovered = caller.is_inferred;
    out->frames.items[0].caller_is_unknown = caller.is_one_further;
    if (caller.stand_in_address)
        out->frames.items[1].address = caller.stand_in_address;
}

static bool leads_to_root(struct address_space *space, const struct capture *caller, size_t kept,
                          struct walk *out)
{
    out->frames.count = kept;
    uint64_t lacked = follow_to_root(space, caller, out);
    if (out->end == WALK_FAILED && out->frames.count > kept && lacked >> REGISTER_FRAME & 1)
        retry_with_frame_pointer(space, *caller, kept, out);
    return out->end == WALK_ROOT && !no_rules_is_leftover(space, out, kept - 1);
}

static void resume_past_missing_rules(struct address_space *space, const struct capture *capture,
                                      struct walk *out)
{
    enum { MOST_TRIES = 8 };
    struct native_frame last = *array_last(&out->frames);
    size_t kept = out->frames.count;
    bool was_recovered = out->recovered;
    for (int pass = 0; pass < 2; pass++) {
        struct caller_search search = {.takes_pointers = pass > 0};
        struct capture caller;
        for (int tries = 0;
             tries < MOST_TRIES && no_rules_next_caller(space, capture, &last, &search, &caller);
             tries++) {
            if (!leads_to_root(space, &caller, kept, out))
                continue;
            out->frames.items[kept - 1].caller_is_unknown = search.passed_a_frame;
            out->recovered = true;
            return;
        }
    }
    out->frames.count = kept;
    out->recovered = was_recovered;
    out->end = WALK_FAILED;
}

static void walk_frames(struct address_space *space, const struct capture *capture,
                        struct walk *out)
{
    out->frames.count = 0;
    out->recovered = false;
    uint64_t lacked = follow_to_root(space, capture, out);
    if (out->end != WALK_FAILED || !out->frames.count)
        return;
    if (lacked >> REGISTER_FRAME & 1 && !ARCH_HAS_LINK_REGISTER)
        retry_with_frame_pointer(space, *capture, 0, out);
    else if (ARCH_HAS_LINK_REGISTER && out->frames.count == 1)
        resume_in_caller(space, capture, out);
    if (!ARCH_HAS_LINK_REGISTER && out->end == WALK_FAILED && out->frames.count &&
        !capture->only_permanent && no_rules_at(array_last(&out->frames)))
        resume_past_missing_rules(space, capture, out);
}

/* The stack as it would be without the agent, which stands between the job and libc, and whose
 * shield holds a call's samples back until it has returned. Time in the agent's own code stays its
 * own. */
static void hide_shield(struct address_space *space, uint64_t callee, struct walk *walk)
{
    struct native_frame *leaf = walk->frames.items;
    const struct mapping *mapping = callee ? address_space_find(space, callee) : NULL;
    if (mapping && walk->frames.count && leaf->mapping->is_shield)
        *leaf = (struct native_frame){mapping, callee, leaf->stack_pointer};
    size_t kept = 0;
    bool has_left_shield = callee == CALLEE_HIDDEN;
    array_each (frame, &walk->frames) {
        bool is_shield = frame->mapping->is_shield;
        has_left_shield |= !is_shield;
        if (!frame->is_hidden && (!is_shield || !has_left_shield))
            walk->frames.items[kept++] = *frame;
    }
    walk->frames.count = kept;
}

void walk_stack(struct address_space *space, const struct capture *capture, struct walk *out)
{
    walk_frames(space, capture, out);
    hide_shield(space, capture->shielded_callee, out);
}
