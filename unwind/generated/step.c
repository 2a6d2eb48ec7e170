#include "unwind/generated/step.h"

#include "proc/base/text.h"
#include "unwind/arch/machine_code.h"
#include "unwind/generated/shapes.h"
#include "unwind/generated/tables.h"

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

/* Of the call that would return to an address, if that is in a file's code and has rules. */
static enum call_kind compiled_call_before(struct address_space *space, uint64_t address)
{
    const unsigned char *code =
        address_space_code(space, address - ARCH_LONGEST_CALL_BYTES, ARCH_LONGEST_CALL_BYTES);
    const struct mapping *mapping = code ? address_space_find(space, address - 1) : NULL;
    int64_t distance;
    return mapping && mapping->module &&
                   module_has_rules(mapping->module, address - 1 - mapping->bias)
               ? arch_call_before(code, &distance)
               : CALL_NONE;
}

/* Code that no table knows may leave the frame pointer as some caller set it. Compiled code can
 * reach it only through a pointer, and such a call must be the nearest. */
static bool skips_callers(const struct code_query *query, const struct native_frame *callee,
                          const struct capture *frame, const struct capture *caller)
{
    enum call_kind call =
        compiled_call_before(query->space, caller->registers[REGISTER_INSTRUCTION] + 1);
    /* A chain of records in generated code is evidence enough. */
    if (query->mapping->module || call == CALL_NONE || (callee && !callee->mapping->module))
        return false;
    uint64_t word, record = caller->registers[REGISTER_STACK] - RECORD_BYTES;
    for (uint64_t at = frame->registers[REGISTER_STACK];
         at < record && capture_word(frame, at, &word); at += WORD_BYTES)
        if (compiled_call_before(query->space, word) == CALL_INDIRECT)
            return true;
    return call == CALL_DIRECT;
}

static enum step_result step_by_frame_pointer(const struct capture *frame, struct code_caller *out)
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
    return STEP_TAKEN;
}

static enum step_result step_by_shape(const struct capture *frame, struct frame_shape shape,
                                      struct code_caller *out)
{
    uint64_t end, address = frame->registers[REGISTER_LINK], outer = 0;
    if (shape.has_record && knows(frame, REGISTER_FRAME))
        end = frame->registers[REGISTER_FRAME] + (uint64_t)shape.frame_pointer_at;
    else if (shape.depth != DEPTH_UNKNOWN)
        end = frame->registers[REGISTER_STACK] + (uint64_t)shape.depth;
    else
        return STEP_FAILED;
    if (end < frame->registers[REGISTER_STACK] + (shape.return_at != 0) ||
        (!shape.return_at && !knows(frame, REGISTER_LINK)))
        return STEP_FAILED;
    if ((shape.return_at && !capture_word(frame, end - (uint64_t)shape.return_at, &address)) ||
        (shape.frame_pointer_at &&
         !capture_word(frame, end - (uint64_t)shape.frame_pointer_at, &outer)))
        return beyond_copy(frame, end);
    return_to(frame, address, end, out);
    if (shape.frame_pointer_at)
        capture_set_register(&out->capture, REGISTER_FRAME, outer);
    return STEP_TAKEN;
}

static bool read_code(const struct code_query *query, uint64_t address, void *out, size_t length)
{
    const unsigned char *in_file = address_space_code(query->space, address, length);
    if (in_file)
        memcpy(out, in_file, length);
    return in_file || code_process_read(code_tables_process(query->space), address, out, length);
}

static bool shape_in_function(const struct code_query *query, struct indexed_function *function,
                              struct frame_shape *out)
{
    size_t length = function->end - function->start;
    if (!function->shapes) {
        AUTO_FREE unsigned char *code =
            length <= SHAPED_FUNCTION_LIMIT_BYTES ? allocate(length, 1) : NULL;
        bool is_read = code && read_code(query, function->start, code, length);
        function->shapes = shapes_of_function(code, is_read ? length : 0);
    }
    *out = shapes_at(function->shapes, query->address - function->start);
    return out->has_record || out->depth != DEPTH_UNKNOWN;
}

static bool shape_ahead(const struct code_query *query, uint64_t instruction,
                        struct frame_shape *out)
{
    enum { AHEAD_BYTES = 32 };
    unsigned char code[AHEAD_BYTES];
    uint64_t left = query->mapping->end - instruction;
    size_t length = left < sizeof code ? left : sizeof code;
    return read_code(query, instruction, code, length) && shape_by_looking_ahead(code, length, out);
}

/* Code that is jumped into, as a runtime's stubs are, does not begin with a return address. */
static bool leads_to_code(const struct code_query *query, const struct code_caller *caller)
{
    struct code_query outer = *query;
    outer.address = caller->capture.registers[REGISTER_INSTRUCTION];
    struct found_code unused;
    /* Memory that was filled after /proc was last read is in a table, if anywhere. */
    return address_space_find(query->space, outer.address) ||
           (!query->mapping->module && code_tables_find(&outer, &unused));
}

/* After a fork, `python -X perf` returns through trampolines that only its parent's map lists. */
static bool may_be_trampoline(const struct native_frame *callee)
{
    return callee && callee->mapping->module && strstr(callee->mapping->module->name, "python");
}

enum step_result generated_step(const struct code_query *query, const struct found_code *code,
                                const struct native_frame *callee, const struct capture *frame,
                                struct code_caller *out)
{
    if (code->step == STEP_BY_SIZE)
        return step_by_size(frame, code->frame_bytes, out);
    struct frame_shape shape;
    bool has_shape = code->function && shape_in_function(query, code->function, &shape);
    if (!has_shape && (!callee || may_be_trampoline(callee)))
        has_shape = shape_ahead(query, frame->registers[REGISTER_INSTRUCTION], &shape);
    enum step_result result = has_shape ? step_by_shape(frame, shape, out) : STEP_FAILED;
    if (result == STEP_TAKEN && (shape.has_record || leads_to_code(query, out))) {
        out->is_trampoline = !code->end && callee;
        return result;
    }
    enum step_result by_pointer = step_by_frame_pointer(frame, out);
    if (by_pointer == STEP_TAKEN && !code->end &&
        skips_callers(query, callee, frame, &out->capture))
        return STEP_FAILED;
    return result == STEP_RAN_OUT && by_pointer != STEP_TAKEN ? result : by_pointer;
}
