/* Finds the length of any x86-64 instruction, and the effect of the few that touch the stack. */
#include "proc/base/cursor.h"
#include "unwind/arch/effects.h"

enum { RSP = 4, RBP = 5, NO_REGISTER = -1, WORD_BYTES = 8, LONGEST_BYTES = 15 };
enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };
enum opcode_map { MAP_PLAIN, MAP_0F, MAP_0F38, MAP_0F3A };

/* What follows each opcode:
 *   .  nothing       m  a ModRM operand      x  it is invalid      p  it is a prefix
 *   b, w, z  a constant of 1, 2, or 2 to 4 bytes;  B, Z  the same after a ModRM operand
 *   v  a constant of up to 8 bytes      a  an address      e  the 3 bytes of `enter`
 *   t  a ModRM operand, and a constant if that makes it `test` */
static const char plain_forms[] = "mmmmbzxxmmmmbzxx"
                                  "mmmmbzxxmmmmbzxx"
                                  "mmmmbzpxmmmmbzpx"
                                  "mmmmbzpxmmmmbzpx"
                                  "pppppppppppppppp"
                                  "................"
                                  "xxxmppppzZbB...."
                                  "bbbbbbbbbbbbbbbb"
                                  "BZxBmmmmmmmmmmmm"
                                  "..........x....."
                                  "aaaa....bz......"
                                  "bbbbbbbbvvvvvvvv"
                                  "BBw.xxBZe.w..bx."
                                  "mmmmxxx.mmmmmmmm"
                                  "bbbbbbbbzzxb...."
                                  "p.pp..tt......mm";
static const char escaped_forms[] = "mmmmx.....x.xm.x"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmxxxxmmmmmmmm"
                                    "......x.xxxxxxxx"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "BBBBmmm.mmmmmmmm"
                                    "zzzzzzzzzzzzzzzz"
                                    "mmmmmmmmmmmmmmmm"
                                    "...mBmxx...mBmmm"
                                    "mmmmmmmmmmBmmmmm"
                                    "mmBmBBBm........"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm";

struct instruction {
    unsigned map, opcode, rex;
    bool is_vector, is_narrow, has_short_address;
    int operation; /* the ModRM byte's middle field, which is a register or part of the opcode */
    int first;     /* that register */
    int second;    /* the other operand, if it is a register */
    int base;      /* if it is memory at a register plus `displacement` */
    int64_t displacement, constant;
};

static int64_t take_signed(struct cursor *code, size_t bytes)
{
    int64_t value = 0;
    cursor_read(code, &value, bytes);
    if (bytes && bytes < sizeof value && value >> (8 * bytes - 1))
        value -= (int64_t)1 << 8 * bytes;
    return value;
}

static void take_opcode(struct cursor *code, struct instruction *out)
{
    unsigned byte = cursor_byte(code);
    for (; plain_forms[byte] == 'p'; byte = cursor_byte(code)) {
        out->rex = byte >> 4 == 4 ? byte : 0;
        out->is_narrow |= byte == 0x66;
        out->has_short_address |= byte == 0x67;
    }
    out->is_vector = byte == 0xc5 || byte == 0xc4 || byte == 0x62;
    if (out->is_vector) {
        unsigned first = cursor_byte(code);
        out->map = byte == 0xc5 ? MAP_0F : first & 7;
        if (byte != 0xc5)
            cursor_take(code, byte == 0xc4 ? 1 : 2);
        byte = cursor_byte(code);
    } else if (byte == 0x0f) {
        out->map = MAP_0F;
        byte = cursor_byte(code);
        if (byte == 0x38 || byte == 0x3a) {
            out->map = byte == 0x38 ? MAP_0F38 : MAP_0F3A;
            byte = cursor_byte(code);
        }
    }
    out->opcode = byte;
}

static int extended(unsigned field, unsigned rex_bit)
{
    return (int)(field & 7) + (rex_bit ? 8 : 0);
}

static void take_operand(struct cursor *code, struct instruction *out)
{
    unsigned modrm = cursor_byte(code), mode = modrm >> 6, base = modrm & 7;
    out->operation = extended(modrm >> 3, 0);
    out->first = extended(modrm >> 3, out->rex & REX_R);
    if (mode == 3) {
        out->second = extended(base, out->rex & REX_B);
        return;
    }
    bool has_index = false;
    if (base == RSP) {
        unsigned scaled = cursor_byte(code);
        has_index = extended(scaled >> 3, out->rex & REX_X) != RSP;
        base = scaled & 7;
    }
    bool lacks_base = mode == 0 && base == RBP;
    out->displacement = take_signed(code, mode == 2 || lacks_base ? 4 : mode);
    if (!has_index && !lacks_base)
        out->base = extended(base, out->rex & REX_B);
}

static char form_of(const struct instruction *instruction)
{
    if (instruction->map == MAP_PLAIN)
        return plain_forms[instruction->opcode];
    if (instruction->map == MAP_0F)
        return escaped_forms[instruction->opcode];
    return instruction->map == MAP_0F3A ? 'B' : 'm';
}

static size_t constant_bytes(const struct instruction *instruction, char form)
{
    size_t usual = instruction->is_narrow && !(instruction->rex & REX_W) ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'e':
        return 3;
    case 'z':
    case 'Z':
        return usual;
    case 'v':
        return instruction->rex & REX_W ? 8 : usual;
    case 'a':
        return instruction->has_short_address ? 4 : 8;
    case 't':
        if (instruction->operation > 1)
            return 0;
        return instruction->opcode == 0xf6 ? 1 : usual;
    default:
        return 0;
    }
}

static bool decode(struct cursor *code, struct instruction *out)
{
    *out = (struct instruction){.first = NO_REGISTER, .second = NO_REGISTER, .base = NO_REGISTER};
    take_opcode(code, out);
    char form = form_of(out);
    if (strchr("mBZt", form))
        take_operand(code, out);
    out->constant = take_signed(code, constant_bytes(out, form));
    return form != 'x' && !code->failed;
}

static enum flow flow_of(const struct instruction *instruction)
{
    unsigned opcode = instruction->opcode;
    if (instruction->is_vector || instruction->map > MAP_0F)
        return FLOW_ON;
    if (instruction->map == MAP_0F && opcode == 0x0b)
        return FLOW_TRAP;
    if (instruction->map == MAP_0F)
        return opcode >> 4 == 8 ? FLOW_BRANCH : FLOW_ON;
    if (opcode >> 4 == 7 || (opcode >= 0xe0 && opcode <= 0xe3))
        return FLOW_BRANCH;
    if (opcode == 0xe9 || opcode == 0xeb)
        return FLOW_JUMP;
    if (opcode == 0xe8 || (opcode == 0xff && instruction->operation == 2))
        return FLOW_CALL;
    if (opcode == 0xff && instruction->operation == 4)
        return FLOW_JUMP_BY_POINTER;
    if (opcode == 0xc3 || opcode == 0xc2)
        return FLOW_RETURN;
    return opcode == 0xcc || opcode == 0xf4 ? FLOW_TRAP : FLOW_ON;
}

static void note_push_or_pop(const struct instruction *instruction, struct instruction_effect *out)
{
    unsigned opcode = instruction->opcode;
    bool is_of_frame_pointer =
        opcode >> 4 == 5 && extended(opcode, instruction->rex & REX_B) == RBP;
    if ((opcode >= 0x50 && opcode <= 0x57) || opcode == 0x68 || opcode == 0x6a || opcode == 0x9c ||
        (opcode == 0xff && instruction->operation == 6)) {
        out->stack_bytes = -WORD_BYTES;
        out->stores_frame_pointer = is_of_frame_pointer;
    } else if ((opcode >= 0x58 && opcode <= 0x5f) || opcode == 0x8f || opcode == 0x9d) {
        out->stack_bytes = WORD_BYTES;
        out->loads_frame_pointer = is_of_frame_pointer;
    } else if (opcode == 0xc9) {
        out->stack = STACK_FROM_FRAME_POINTER;
        out->stack_bytes = WORD_BYTES;
        out->loads_frame_pointer = true;
    } else if (opcode == 0xc8) {
        out->stack = STACK_LOST;
    }
}

/* Of a register that is given the value of another, plus a constant. */
static void note_copy(int to, int from, int64_t plus, struct instruction_effect *out)
{
    if (to == RBP && from == RSP) {
        out->sets_frame_pointer = true;
        out->frame_pointer_at = plus;
    } else if (to == RSP && (from == RSP || from == RBP)) {
        out->stack = from == RSP ? STACK_MOVED : STACK_FROM_FRAME_POINTER;
        out->stack_bytes = plus;
    } else if (to == RSP) {
        out->stack = STACK_LOST;
    }
}

static void note_arithmetic(const struct instruction *instruction, struct instruction_effect *out)
{
    enum { ADD = 0, SUBTRACT = 5, COMPARE = 7 };
    unsigned opcode = instruction->opcode;
    if (opcode == 0x81 || opcode == 0x83) {
        int operation = instruction->operation;
        int64_t plus = operation == ADD ? instruction->constant : -instruction->constant;
        if (instruction->second == RSP && operation != COMPARE)
            note_copy(RSP, operation == ADD || operation == SUBTRACT ? RSP : NO_REGISTER, plus,
                      out);
    } else if (opcode >> 3 < COMPARE && opcode & 1) {
        note_copy(opcode & 2 ? instruction->first : instruction->second, NO_REGISTER, 0, out);
    }
}

static void note_wide(const struct instruction *instruction, struct instruction_effect *out)
{
    enum { STORE = 0x89, LOAD = 0x8b, LOAD_ADDRESS = 0x8d };
    bool is_frame_pointer_on_stack = instruction->first == RBP && instruction->base == RSP;
    if (instruction->opcode == STORE && is_frame_pointer_on_stack) {
        out->stores_frame_pointer = true;
        out->frame_pointer_at = instruction->displacement;
    } else if (instruction->opcode == STORE) {
        note_copy(instruction->second, instruction->first, 0, out);
    } else if (instruction->opcode == LOAD) {
        note_copy(instruction->first, instruction->second, 0, out);
    } else if (instruction->opcode == LOAD_ADDRESS) {
        note_copy(instruction->first, instruction->base, instruction->displacement, out);
    } else {
        note_arithmetic(instruction, out);
    }
}

bool arch_instruction_effect(const unsigned char *code, size_t length,
                             struct instruction_effect *out)
{
    struct cursor rest = cursor_over(code, length < LONGEST_BYTES ? length : LONGEST_BYTES);
    struct instruction instruction;
    if (!decode(&rest, &instruction))
        return false;
    *out = (struct instruction_effect){(size_t)(rest.at - code), flow_of(&instruction)};
    if (out->flow == FLOW_BRANCH || out->flow == FLOW_JUMP)
        out->distance = (int64_t)out->bytes + instruction.constant;
    if (instruction.is_vector || instruction.map != MAP_PLAIN)
        return true;
    note_push_or_pop(&instruction, out);
    if (instruction.rex & REX_W)
        note_wide(&instruction, out);
    return true;
}
