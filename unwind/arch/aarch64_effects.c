/* The effect of the few instructions of 64-bit Arm that touch the stack or the flow of control. It
 * compiles on any machine. */
#include <string.h>

#include "unwind/arch/effects.h"

enum { FRAME_POINTER = 29, LINK = 30, STACK = 31, WORD_BYTES = 8 };

static unsigned field(uint32_t instruction, unsigned lowest_bit, unsigned bits)
{
    return instruction >> lowest_bit & ((1U << bits) - 1);
}

static int64_t signed_field(uint32_t instruction, unsigned lowest_bit, unsigned bits)
{
    int64_t half = (int64_t)1 << (bits - 1), value = field(instruction, lowest_bit, bits);
    return value < half ? value : value - 2 * half;
}

static void note_flow(uint32_t instruction, struct instruction_effect *out)
{
    static const enum flow by_register[] = {FLOW_JUMP_BY_POINTER, FLOW_CALL, FLOW_RETURN,
                                            FLOW_TRAP};
    if ((instruction & 0x7c000000) == 0x14000000) { /* b, bl */
        out->flow = instruction >> 31 ? FLOW_CALL : FLOW_JUMP;
        out->distance = signed_field(instruction, 0, 26) * 4;
    } else if (instruction >> 24 == 0x54 || (instruction & 0x7e000000) == 0x34000000) { /* cbz */
        out->flow = FLOW_BRANCH;
        out->distance = signed_field(instruction, 5, 19) * 4;
    } else if ((instruction & 0x7e000000) == 0x36000000) { /* tbz */
        out->flow = FLOW_BRANCH;
        out->distance = signed_field(instruction, 5, 14) * 4;
    } else if ((instruction & 0xfe9f0000) == 0xd61f0000) {
        out->flow = by_register[field(instruction, 21, 2)];
    } else if ((instruction & 0xffe0001f) == 0xd4200000 || instruction >> 16 == 0) { /* brk, udf */
        out->flow = FLOW_TRAP;
    }
}

static void note_arithmetic(uint32_t instruction, struct instruction_effect *out)
{
    unsigned to = field(instruction, 0, 5), from = field(instruction, 5, 5);
    bool adds_constant = (instruction & 0xbf800000) == 0x91000000;
    bool adds_register = (instruction & 0xbfe00000) == 0x8b200000;
    bool masks = (instruction & 0xff800000) == 0x92000000;
    bool adds_vectors = (instruction & 0xffa0f800) == 0x04205000; /* addvl, addpl */
    int64_t plus = (int64_t)field(instruction, 10, 12) << 12 * field(instruction, 22, 1);
    if (field(instruction, 30, 1))
        plus = -plus;
    if (adds_constant && to == FRAME_POINTER && from == STACK) {
        out->sets_frame_pointer = true;
        out->frame_pointer_at = plus;
    } else if (adds_constant && to == STACK && (from == STACK || from == FRAME_POINTER)) {
        out->stack = from == STACK ? STACK_MOVED : STACK_FROM_FRAME_POINTER;
        out->stack_bytes = plus;
    } else if (to == STACK && (adds_constant || adds_register || masks || adds_vectors)) {
        out->stack = STACK_LOST;
    }
}

static void note_register(unsigned number, bool loads, int64_t at, struct instruction_effect *out)
{
    if (number == FRAME_POINTER) {
        out->loads_frame_pointer = loads;
        out->stores_frame_pointer = !loads;
        out->frame_pointer_at = at;
    } else if (number == LINK) {
        out->stores_link = !loads;
        out->link_at = at;
    }
}

/* Either of these may move the stack pointer, before the access or after. */
static void note_pair(uint32_t instruction, struct instruction_effect *out)
{
    unsigned size = field(instruction, 30, 2);
    bool is_vector = field(instruction, 26, 1), moves = field(instruction, 23, 1);
    bool loads = field(instruction, 22, 1);
    int64_t offset = signed_field(instruction, 15, 7) * (4 << (is_vector ? size : size / 2));
    out->stack_bytes = moves ? offset : 0;
    if (is_vector || size != 2)
        return;
    int64_t at = (field(instruction, 24, 1) ? offset : 0) - out->stack_bytes;
    note_register(field(instruction, 0, 5), loads, at, out);
    note_register(field(instruction, 10, 5), loads, at + WORD_BYTES, out);
}

static void note_single(uint32_t instruction, struct instruction_effect *out)
{
    bool is_scaled = field(instruction, 24, 1);
    if (!is_scaled && field(instruction, 21, 1))
        return;
    int64_t offset = is_scaled ? (int64_t)field(instruction, 10, 12) * WORD_BYTES
                               : signed_field(instruction, 12, 9);
    bool moves = !is_scaled && field(instruction, 10, 1);
    bool moves_after = moves && !field(instruction, 11, 1);
    out->stack_bytes = moves ? offset : 0;
    if ((instruction & 0xfe800000) == 0xf8000000) /* a whole general register */
        note_register(field(instruction, 0, 5), field(instruction, 22, 1),
                      (moves_after ? 0 : offset) - out->stack_bytes, out);
}

bool arch_instruction_effect(const unsigned char *code, size_t length,
                             struct instruction_effect *out)
{
    uint32_t instruction;
    if (length < sizeof instruction)
        return false;
    memcpy(&instruction, code, sizeof instruction);
    *out = (struct instruction_effect){sizeof instruction};
    bool is_on_stack = field(instruction, 5, 5) == STACK;
    if (is_on_stack && (instruction & 0x3a000000) == 0x28000000)
        note_pair(instruction, out);
    else if (is_on_stack && (instruction & 0x3a000000) == 0x38000000)
        note_single(instruction, out);
    else
        note_arithmetic(instruction, out);
    note_flow(instruction, out);
    return true;
}
