/* Finds the caller of code that has no unwinding rules, as hand-written assembly often has not.
 * Only where return addresses lie on the stack. */
#pragma once

#include "unwind/native/stepper.h"

struct caller_search {
    uint64_t next_at;    /* where on the stack to go on from; 0 at first */
    bool takes_pointers; /* calls through them, once those straight into the code have been tried */
    bool passed_a_frame; /* of other code without rules, so the caller may be further out */
};

bool no_rules_at(const struct native_frame *frame);
/* Gives the registers at the next call that may have led to the frame. The stack also holds
 * leftovers, so one is to be believed only if the rules lead from it all the way out. */
bool no_rules_next_caller(struct address_space *space, const struct capture *capture,
                          const struct native_frame *frame, struct caller_search *search,
                          struct capture *out);
/* Whether the callers of the walk's frame at `position` begin with leftovers, since one that is
 * further out calls that code itself. */
bool no_rules_is_leftover(struct address_space *space, const struct walk *walk, size_t position);
