/* Reads as much of 64-bit Arm's machine code as the unwinder needs. It compiles on any machine. */
#include <string.h>

#include "unwind/arch/machine_code.h"

enum { INSTRUCTION_BYTES = 4 };

#define YIELD 0xd503203fU
#define WAIT_FOR_EVENT 0xd503205fU
#define INSTRUCTION_BARRIER 0xd5033fdfU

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

/* Here a function that needs a frame pointer has saved its link register, and is found with it. */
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
    bool is_blr = (instruction & 0xfefff000) == 0xd63f0000; /* or its authenticating forms */
    if (is_bl)
        *distance = (signed_field(instruction, 0, 26) - 1) * INSTRUCTION_BYTES;
    return is_bl ? CALL_DIRECT : is_blr ? CALL_INDIRECT : CALL_NONE;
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
