#include "unwind/native/frame_pointer.h"

enum { PROLOGUE_BYTES = 160, LONGEST_CALL = 7, RSP_OPERAND = 0xec };

/* Skips a ModRM byte and the address after it. */
static unsigned skip_operand(struct cursor *code)
{
    unsigned modrm = cursor_byte(code), mode = modrm >> 6, base = modrm & 7;
    if (mode != 3 && base == 4)
        base = cursor_byte(code) & 7;
    cursor_take(code, mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
    return modrm;
}

static bool one_of(unsigned opcode, const char *list)
{
    return opcode && strchr(list, (int)opcode);
}

struct prologue {
    bool has_frame_pointer;
    int64_t below; /* bytes from the frame pointer down to the stack pointer */
};

/* Knows the instructions that compilers put in and among a prologue; false at any other. */
static bool step(struct cursor *code, struct prologue *prologue)
{
    unsigned opcode = cursor_byte(code), rex = 0;
    while (one_of(opcode, "\x64\x66\xf2\xf3"))
        opcode = cursor_byte(code);
    if (opcode >> 4 == 4) {
        rex = opcode;
        opcode = cursor_byte(code);
    }
    if (opcode >> 3 == 0x50 >> 3) {
        prologue->below += 8;
    } else if (opcode == 0x81 || opcode == 0x83) {
        unsigned modrm = skip_operand(code);
        int32_t wide = 0;
        int8_t narrow = 0;
        opcode == 0x81 ? cursor_read(code, &wide, sizeof wide) : cursor_read(code, &narrow, 1);
        if (rex == 0x48 && (modrm == RSP_OPERAND || modrm == 0xc4))
            prologue->below += (modrm == RSP_OPERAND ? 1 : -1) * ((int64_t)wide + narrow);
    } else if (one_of(opcode, "\x01\x09\x21\x29\x31\x39\x3b\x63\x84\x85\x88\x89\x8b\x8d\xc7")) {
        if (skip_operand(code) == 0xe5 && rex == 0x48 && opcode == 0x89)
            *prologue = (struct prologue){true, 0};
        cursor_take(code, opcode == 0xc7 ? 4 : 0);
    } else if (opcode >> 3 == 0xb8 >> 3) {
        cursor_take(code, rex & 8 ? 8 : 4);
    } else if (opcode == 0x0f) {
        opcode = cursor_byte(code);
        if (opcode >> 4 == 8 && !prologue->has_frame_pointer)
            cursor_take(code, 4);
        else if (one_of(opcode, "\x10\x11\x1e\x1f\x28\x29\x2a\x57\x59\x6e\x6f\x7e\xb6\xb7\xd6\xef"))
            skip_operand(code);
        else
            return false;
    } else {
        return opcode >> 4 == 7 && !prologue->has_frame_pointer && cursor_take(code, 1);
    }
    return !code->failed;
}

/* With `exactly`, only a direct call of the function will do. */
static bool follows_call(struct space *space, uint64_t address, uint64_t function, bool exactly)
{
    const struct mapping *mapping = space_find(space, address - 1);
    const unsigned char *code =
        mapping && mapping->module
            ? module_bytes(mapping->module, address - mapping->bias - LONGEST_CALL, LONGEST_CALL)
            : NULL;
    if (!code)
        return false;
    int32_t distance;
    memcpy(&distance, code + LONGEST_CALL - sizeof distance, sizeof distance);
    /* It may have gone through a stub, or a function that ended in a jump. */
    if (code[LONGEST_CALL - 5] == 0xe8)
        return exactly
                   ? address + (uint64_t)distance == function
                   : module_covers(mapping->module, address - mapping->bias + (uint64_t)distance);
    for (size_t length = 2; !exactly && length <= LONGEST_CALL; length++) {
        struct cursor call = cursor_over(code + LONGEST_CALL - length, length);
        if (cursor_byte(&call) == 0xff && (skip_operand(&call) >> 3 & 7) == 2 && !call.left &&
            !call.failed)
            return true;
    }
    return false;
}

uint64_t frame_pointer_recover(struct space *space, const struct capture *capture,
                               const struct native_frame *frame)
{
    const struct module *module = frame->mapping->module;
    uint64_t address = frame->address - frame->mapping->bias;
    uint64_t start = module ? module_function_start(module, address) : 0;
    size_t length = address - start < PROLOGUE_BYTES ? address - start : PROLOGUE_BYTES;
    const unsigned char *bytes = start ? module_bytes(module, start, length) : NULL;
    struct prologue prologue = {0};
    for (struct cursor code = cursor_over(bytes, length); bytes && step(&code, &prologue);) {
    }
    if (!prologue.has_frame_pointer || prologue.below < 0)
        return 0;
    /* Alignment, alloca and arguments on the stack make the frame larger than the prologue says. */
    uint64_t nearest = frame->stack_pointer + (uint64_t)prologue.below, word;
    for (uint64_t at = nearest; capture_word(capture, at + sizeof word, &word); at += sizeof word)
        if (follows_call(space, word, start + frame->mapping->bias, at != nearest))
            return at;
    return 0;
}
