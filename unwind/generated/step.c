#include "unwind/generated/step.h"

#include "unwind/arch/machine_code.h"

enum { WORD_BYTES = sizeof(uint64_t), RECORD_BYTES = 2 * WORD_BYTES };

static bool knows(const struct capture *capture, int number)
{
    return capture->known_registers >> number & 1;
}

static void return_to(const struct capture *frame, uint64_t address, uint64_t stack_pointer,
                      struct code_caller *out)
{
    *out = (struct code_caller){*frame};
    out->capture.known_registers &= (uint64_t)1 << REGISTER_FRAME;
    capture_set_register(&out->capture, REGISTER_INSTRUCTION, address - 1);
    capture_set_register(&out->capture, REGISTER_STACK, stack_pointer);
}

static enum step_result beyond_copy(const struct capture *frame, uint64_t address)
{
    enum { LARGEST_FRAME_BYTES = 1 << 20 };
    bool is_near = address - frame->registers[REGISTER_STACK] < LARGEST_FRAME_BYTES;
    return frame->stack_length >= STACK_COPY_LIMIT_BYTES && is_near ? STEP_RAN_OUT : STEP_FAILED;
}

static enum step_result step_by_size(const struct capture *frame, uint64_t frame_bytes,
                                     struct code_caller *out)
{
    uint64_t stack_pointer = frame->registers[REGISTER_STACK], entry = stack_pointer + frame_bytes;
    uint64_t address = frame->registers[REGISTER_LINK];
    if (ARCH_HAS_LINK_REGISTER && !frame_bytes) {
        if (!knows(frame, REGISTER_LINK))
            return STEP_FAILED;
    } else if (!capture_word(frame, ARCH_HAS_LINK_REGISTER ? stack_pointer : entry, &address)) {
        return beyond_copy(frame, entry);
    }
    return_to(frame, address, ARCH_HAS_LINK_REGISTER ? entry : entry + WORD_BYTES, out);
    return STEP_TAKEN;
}

/* A program's own code can reach generated code only through a pointer. */
static bool calls_other_code(const struct code_query *query, uint64_t return_address)
{
    const unsigned char *code = address_space_code(
        query->space, return_address - ARCH_LONGEST_CALL_BYTES, ARCH_LONGEST_CALL_BYTES);
    const struct mapping *mapping = code ? address_space_find(query->space, return_address) : NULL;
    int64_t distance;
    return mapping && !query->mapping->module &&
           module_has_rules(mapping->module, return_address - 1 - mapping->bias) &&
           arch_call_before(code, &distance) == CALL_DIRECT;
}

static enum step_result step_by_frame_pointer(const struct code_query *query, bool is_unnamed,
                                              const struct capture *frame, struct code_caller *out)
{
    if (!knows(frame, REGISTER_FRAME))
        return STEP_LACKS_FRAME_POINTER;
    uint64_t record = frame->registers[REGISTER_FRAME], outer, address;
    if (record < frame->registers[REGISTER_STACK] || record % WORD_BYTES)
        return STEP_FAILED;
    if (!capture_word(frame, record, &outer) || !capture_word(frame, record + WORD_BYTES, &address))
        return beyond_copy(frame, record);
    return_to(frame, address, record + RECORD_BYTES, out);
    capture_set_register(&out->capture, REGISTER_FRAME, outer);
    out->is_further_out = is_unnamed && calls_other_code(query, address);
    return STEP_TAKEN;
}

enum step_result generated_step(const struct code_query *query, const struct found_code *code,
                                const struct capture *frame, struct code_caller *out)
{
    if (code->step == STEP_BY_SIZE)
        return step_by_size(frame, code->frame_bytes, out);
    return step_by_frame_pointer(query, !code->end, frame, out);
}
