/* Reads as much of x86-64's machine code as the unwinder needs. */
#include "unwind/arch/x86_64.h"

#include <string.h>

#include "proc/base/cursor.h"
#include "unwind/arch/machine_code.h"

enum {
    REX_WIDE = 0x48,
    OPCODE_TWO_BYTES = 0x0f,
    OPCODE_ARITHMETIC_32 = 0x81, /* with a constant of that many bits */
    OPCODE_ARITHMETIC_8 = 0x83,
    OPCODE_MOVE = 0x89,
    OPCODE_MOVE_CONSTANT = 0xc7,
    OPCODE_CALL = 0xe8,
    OPCODE_INDIRECT = 0xff,
    /* ModRM bytes. */
    OPERAND_ADD_TO_RSP = 0xc4,
    OPERAND_RSP_TO_RBP = 0xe5,
    OPERAND_SUBTRACT_FROM_RSP = 0xec,
    DIRECT_CALL_BYTES = 5,
};

#define PREFIXES "\x64\x66\xf2\xf3"
/* Moves, tests and arithmetic that take a ModRM byte, by their first opcode and by their second. */
#define PLAIN_OPCODES "\x01\x09\x21\x29\x31\x39\x3b\x63\x84\x85\x88\x89\x8b\x8d\xc7"
#define PLAIN_SECOND_OPCODES "\x10\x11\x1e\x1f\x28\x29\x2a\x57\x59\x6e\x6f\x7e\xb6\xb7\xd6\xef"
#define PAUSE "\xf3\x90"

/* Skips a ModRM byte and the address after it, and returns that byte. */
static unsigned skip_operand(struct cursor *code)
{
    unsigned modrm = cursor_byte(code), mode = modrm >> 6, base = modrm & 7;
    bool has_index_byte = mode != 3 && base == 4;
    if (has_index_byte)
        base = cursor_byte(code) & 7;
    if (mode == 1)
        cursor_take(code, 1);
    else if (mode == 2 || (mode == 0 && base == 5))
        cursor_take(code, 4);
    return modrm;
}

static bool one_of(unsigned opcode, const char *list)
{
    return opcode && strchr(list, (int)opcode);
}

static bool between(unsigned opcode, unsigned first, unsigned last)
{
    return opcode >= first && opcode <= last;
}

struct prologue {
    bool has_frame_pointer;
    int64_t below; /* bytes from the frame pointer down to the stack pointer */
};

static void step_arithmetic(struct cursor *code, unsigned rex, unsigned opcode,
                            struct prologue *prologue)
{
    unsigned operand = skip_operand(code);
    int32_t constant = 0;
    if (opcode == OPCODE_ARITHMETIC_32) {
        cursor_read(code, &constant, sizeof constant);
    } else {
        int byte = (int)cursor_byte(code);
        constant = byte < 128 ? byte : byte - 256;
    }
    if (rex == REX_WIDE && operand == OPERAND_SUBTRACT_FROM_RSP)
        prologue->below += constant;
    else if (rex == REX_WIDE && operand == OPERAND_ADD_TO_RSP)
        prologue->below -= constant;
}

/* Knows the instructions that compilers put in and among a prologue; false at any other. A
 * conditional jump is passed only before the frame is set up. */
static bool step(struct cursor *code, struct prologue *prologue)
{
    unsigned opcode = cursor_byte(code), rex = 0;
    while (one_of(opcode, PREFIXES))
        opcode = cursor_byte(code);
    if (between(opcode, 0x40, 0x4f)) {
        rex = opcode;
        opcode = cursor_byte(code);
    }
    bool is_push = between(opcode, 0x50, 0x57);
    bool is_short_jump = between(opcode, 0x70, 0x7f);
    bool loads_constant = between(opcode, 0xb8, 0xbf);
    if (is_push) {
        prologue->below += 8;
    } else if (opcode == OPCODE_ARITHMETIC_32 || opcode == OPCODE_ARITHMETIC_8) {
        step_arithmetic(code, rex, opcode, prologue);
    } else if (one_of(opcode, PLAIN_OPCODES)) {
        unsigned operand = skip_operand(code);
        if (rex == REX_WIDE && opcode == OPCODE_MOVE && operand == OPERAND_RSP_TO_RBP)
            *prologue = (struct prologue){.has_frame_pointer = true};
        if (opcode == OPCODE_MOVE_CONSTANT)
            cursor_take(code, 4);
    } else if (loads_constant) {
        cursor_take(code, (rex & REX_WIDE) == REX_WIDE ? 8 : 4);
    } else if (is_short_jump && !prologue->has_frame_pointer) {
        cursor_take(code, 1);
    } else if (opcode == OPCODE_TWO_BYTES) {
        unsigned second = cursor_byte(code);
        bool is_long_jump = between(second, 0x80, 0x8f);
        if (is_long_jump && !prologue->has_frame_pointer)
            cursor_take(code, 4);
        else if (one_of(second, PLAIN_SECOND_OPCODES))
            skip_operand(code);
        else
            return false;
    } else {
        return false;
    }
    return !code->failed;
}

bool arch_frame_bytes(const unsigned char *code, size_t length, uint64_t *out)
{
    struct prologue prologue = {0};
    struct cursor rest = cursor_over(code, length);
    while (step(&rest, &prologue)) {
    }
    *out = (uint64_t)prologue.below;
    return prologue.has_frame_pointer && prologue.below >= 0;
}

static bool is_indirect_call(const unsigned char *code, size_t length)
{
    enum { OPERATION_CALL = 2 };
    struct cursor call = cursor_over(code, length);
    if (cursor_byte(&call) != OPCODE_INDIRECT)
        return false;
    unsigned operation = skip_operand(&call) >> 3 & 7;
    return operation == OPERATION_CALL && !call.left && !call.failed;
}

enum call_kind arch_call_before(const unsigned char *code, int64_t *distance)
{
    const unsigned char *end = code + ARCH_LONGEST_CALL_BYTES;
    if (end[-DIRECT_CALL_BYTES] == OPCODE_CALL) {
        int32_t relative;
        memcpy(&relative, end - sizeof relative, sizeof relative);
        *distance = relative;
        return CALL_DIRECT;
    }
    for (size_t length = 2; length <= ARCH_LONGEST_CALL_BYTES; length++)
        if (is_indirect_call(end - length, length))
            return CALL_INDIRECT;
    return CALL_NONE;
}

bool arch_is_spinning(const unsigned char *code)
{
    return memcmp(code, PAUSE, ARCH_SPIN_BYTES) == 0 ||
           memcmp(code + ARCH_SPIN_BYTES, PAUSE, ARCH_SPIN_BYTES) == 0;
}

uint64_t arch_stub_slot(const unsigned char *code, uint64_t address)
{
    static const unsigned char landing[] = {0xf3, 0x0f, 0x1e, 0xfa}, jump[] = {0xff, 0x25};
    enum { BOUND_PREFIX = 0xf2 };
    size_t at = memcmp(code, landing, sizeof landing) == 0 ? sizeof landing : 0;
    at += code[at] == BOUND_PREFIX;
    if (memcmp(code + at, jump, sizeof jump) != 0)
        return 0;
    int32_t relative;
    memcpy(&relative, code + at + sizeof jump, sizeof relative);
    return address + at + sizeof jump + sizeof relative + (uint64_t)(int64_t)relative;
}

/* A stub has unwinding rules here. */
bool arch_is_in_stub(const unsigned char *code)
{
    (void)code;
    return false;
}
