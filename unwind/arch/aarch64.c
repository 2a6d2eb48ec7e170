/* Reads as much of 64-bit Arm's machine code as the unwinder needs. It compiles on any machine. */
#include <string.h>

#include "unwind/arch/machine_code.h"

enum { INSTRUCTION_BYTES = 4 };

#define YIELD 0xd503203fU
#define WAIT_FOR_EVENT 0xd503205fU
#define INSTRUCTION_BARRIER 0xd5033fdfU
#define LANDING_PAD 0xd503245fU /* bti c */
#define JUMP_TO_X17 0xd61f0220U
#define PUSH_FOR_RESOLVER 0xa9bf7bf0U /* stp x16, x30, [sp, -16]! */

static uint32_t instruction_at(const unsigned char *code)
{
    uint32_t instruction;
    memcpy(&instruction, code, sizeof instruction);
    return instruction;
}

static int64_t signed_field(uint32_t instruction, unsigned lowest_bit, unsigned bits)
{
    int64_t half = (int64_t)1 << (bits - 1), field = instruction >> lowest_bit & (2 * half - 1);
    return field < half ? field : field - 2 * half;
}

/* Not needed: the first function to save its link register saves the frame pointer with it. */
bool arch_frame_bytes(const unsigned char *code, size_t length, uint64_t *out)
{
    (void)code, (void)length;
    *out = 0;
    return false;
}

enum call_kind arch_call_before(const unsigned char *code, int64_t *distance)
{
    uint32_t instruction = instruction_at(code);
    bool is_bl = (instruction & 0xfc000000) == 0x94000000;
    bool is_b = (instruction & 0xfc000000) == 0x14000000;
    bool is_blr = (instruction & 0xfefff000) == 0xd63f0000; /* or its authenticating forms */
    if (!is_bl && !is_b)
        return is_blr ? CALL_INDIRECT : CALL_NONE;
    *distance = (signed_field(instruction, 0, 26) - 1) * INSTRUCTION_BYTES;
    return is_bl ? CALL_DIRECT : CALL_BY_JUMP;
}

static bool is_pause(uint32_t instruction)
{
    return instruction == YIELD || instruction == WAIT_FOR_EVENT ||
           instruction == INSTRUCTION_BARRIER;
}

bool arch_is_spinning(const unsigned char *code)
{
    return is_pause(instruction_at(code)) || is_pause(instruction_at(code + INSTRUCTION_BYTES));
}

/* A stub is `adrp x16; ldr x17, [x16, N]; add x16, x16, N; br x17`. Branch protection puts a
 * landing pad before that, and an authentication before the jump. */
uint64_t arch_stub_slot(const unsigned char *code, uint64_t address)
{
    enum { ADRP_UNIT_BYTES = 4096 }; /* whatever the size of a page */
    size_t first = instruction_at(code) == LANDING_PAD ? INSTRUCTION_BYTES : 0;
    uint32_t adrp = instruction_at(code + first),
             load = instruction_at(code + first + INSTRUCTION_BYTES);
    if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return 0;
    int64_t units = signed_field(adrp, 5, 19) * 4 + (adrp >> 29 & 3);
    return ((address + first) / ADRP_UNIT_BYTES + (uint64_t)units) * ADRP_UNIT_BYTES +
           (load >> 10 & 0xfff) * sizeof(uint64_t);
}

bool arch_is_in_stub(const unsigned char *code)
{
    for (size_t start = STUB_BYTES; start; start -= INSTRUCTION_BYTES) {
        uint32_t before = instruction_at(code + start - INSTRUCTION_BYTES);
        if (arch_stub_slot(code + start, (uintptr_t)code))
            return before != PUSH_FOR_RESOLVER;
        if (before == JUMP_TO_X17)
            break;
    }
    return false;
}
