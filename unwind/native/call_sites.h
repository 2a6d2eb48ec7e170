/* Which functions a function's code calls, on a machine whose instructions are all of one length.
 * Addresses are those of the process. */
#pragma once

#include "unwind/arch/machine_code.h"
#include "unwind/native/address_space.h"

/* A function, as far as its unwinding rules reach; or all zero. */
struct code_range {
    const struct mapping *mapping;
    uint64_t start, end;
};

struct call_site {
    enum call_kind kind;
    uint64_t end;    /* of the instruction, and so the return address */
    uint64_t target; /* unless it is indirect */
};

struct code_range call_sites_function_around(struct address_space *space, uint64_t address);
/* Where a call's target leads, on any machine. A stub is followed by reading the process's memory.
 */
uint64_t call_sites_follow_stub(struct address_space *space, uint64_t target);
/* The function that starts there. */
struct code_range call_sites_function(struct address_space *space, uint64_t target);
/* The call that would return to an address, if there is one. */
struct call_site call_sites_before(struct address_space *space, uint64_t return_address);
/* Goes on to the function's next call or jump to elsewhere. `site` starts all zero. */
bool call_sites_next(struct address_space *space, struct code_range function,
                     struct call_site *site);
