/* A copy of a thread's registers and of the top of its native stack. */
#pragma once

#include <string.h>

#include "unwind/arch/arch.h"

struct capture {
    uint64_t registers[REGISTER_COUNT];
    uint64_t known_registers; /* a bit for each */
    uint64_t stack_address;
    const unsigned char *stack;
    size_t stack_length;
    uint64_t shielded_callee; /* as in struct sample */
    double time_s;            /* on clock_now; 0 for the present */
    bool only_permanent;      /* taken during a dlclose, when no other mapping can be trusted */
};

static inline void capture_set_register(struct capture *capture, int number, uint64_t value)
{
    capture->registers[number] = value;
    capture->known_registers |= (uint64_t)1 << number;
}

/* A word of the copy, as an address. */
static inline bool capture_word(const struct capture *capture, uint64_t address, uint64_t *out)
{
    uint64_t offset = address - capture->stack_address;
    if (offset >= capture->stack_length || capture->stack_length - offset < sizeof *out)
        return false;
    memcpy(out, capture->stack + offset, sizeof *out);
    *out = arch_plain_address(*out);
    return true;
}
