#include "unwind/native/frame_pointer.h"

#include "unwind/arch/arch.h"
#include "unwind/arch/machine_code.h"

enum { PROLOGUE_BYTES = 160 };

/* With `exactly`, only a direct call of the function will do. */
static bool follows_call(struct address_space *space, uint64_t address, uint64_t function,
                         bool exactly)
{
    const struct mapping *mapping = address_space_find(space, address - 1);
    if (!mapping || !mapping->module)
        return false;
    uint64_t in_file = address - mapping->bias;
    const unsigned char *code =
        module_bytes(mapping->module, in_file - ARCH_LONGEST_CALL_BYTES, ARCH_LONGEST_CALL_BYTES);
    int64_t distance = 0;
    enum call_kind call = code ? arch_call_before(code, &distance) : CALL_NONE;
    if (exactly)
        return call == CALL_DIRECT && address + (uint64_t)distance == function;
    /* It may have gone through a stub, or a function that ended in a jump. */
    if (call == CALL_DIRECT)
        return module_covers(mapping->module, in_file + (uint64_t)distance);
    return call == CALL_INDIRECT;
}

uint64_t frame_pointer_recover(struct address_space *space, const struct capture *capture,
                               const struct native_frame *frame)
{
    const struct module *module = frame->mapping->module;
    uint64_t address = frame->address - frame->mapping->bias;
    uint64_t start = module ? module_function_start(module, address) : 0;
    size_t length = address - start < PROLOGUE_BYTES ? address - start : PROLOGUE_BYTES;
    const unsigned char *prologue = start ? module_bytes(module, start, length) : NULL;
    uint64_t frame_bytes;
    if (!prologue || !arch_frame_bytes(prologue, length, &frame_bytes))
        return 0;
    /* Alignment, alloca and arguments on the stack make the frame larger than the prologue says. */
    uint64_t nearest = frame->stack_pointer + frame_bytes, word;
    for (uint64_t at = nearest; capture_word(capture, at + ARCH_RETURN_ADDRESS_OFFSET, &word);
         at += sizeof word)
        if (follows_call(space, word, start + frame->mapping->bias, at != nearest))
            return at;
    return 0;
}
