/* Follows R's list of contexts. */
#include "unwind/r/reader.h"

#include <string.h>

enum {
    FUNCTION_FLAG = 4,
    CONTEXT_LIMIT = 4 * R_DEPTH_LIMIT,
    TAIL_WORDS = sizeof((struct r_context *)0)->tail / sizeof(uint64_t),
    INLINE_REACH_BYTES = 4096,
    PLACE_CONTEXTS = 8,
    DEAR_READS = 48,
    STATIC_REACH_BYTES = 4 << 20,
};

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

static uint64_t key_of(const struct r_reader *reader, uint64_t first, uint64_t second,
                       uint64_t third)
{
    return mix(mix(mix(reader->process, first), second), third);
}

/* Returns the innermost context, or 0 while R is starting. */
static uint64_t begin(struct r_reader *reader, const struct r_runtime *runtime,
                      struct runtime_memory memory, pid_t pid)
{
    struct r_heap *heap = &reader->heap;
    memcpy(&reader->runtime, runtime, sizeof *runtime);
    heap->memory = memory;
    heap->reads_left = R_READ_LIMIT;
    heap->refused = false;
    reader->length = 0;
    uint64_t innermost = r_word(heap, reader->runtime.innermost_context);
    uint64_t process = mix((uint64_t)pid << 48, reader->runtime.innermost_context);
    if (!innermost || process == reader->process)
        return innermost;
    for (int i = 0; i < R_CONSTANT_COUNT; i++)
        heap->constants[i] = r_word(heap, reader->runtime.variables[i]);
    reader->is_main_program = (int32_t)r_word(heap, reader->runtime.variables[R_IS_MAIN_PROGRAM]);
    reader->engine = 0;
    reader->process = process;
    return innermost;
}

static bool read_context(struct r_reader *reader, uint64_t address, struct r_context *out)
{
    return r_fetch(&reader->heap, address, out, sizeof *out) == sizeof *out;
}

static uint64_t tail_word(const struct r_context *context, uint32_t index)
{
    return index < TAIL_WORDS ? context->tail[index] : 0;
}

/* As the outermost context is. Any other that ends the list was read after it had been left. */
static bool is_static(const struct r_reader *reader, uint64_t address)
{
    uint64_t lowest = reader->runtime.variables[R_BESIDE_BYTECODE] - STATIC_REACH_BYTES;
    return address - lowest < 2 * (uint64_t)STATIC_REACH_BYTES;
}

/* R exports no version, but the outermost context always holds the same. So it shows whether the
 * others are laid out as is assumed. */
static bool is_known_root(const struct r_reader *reader, const struct r_context *root)
{
    const struct r_layout *layout = &reader->runtime.layout;
    uint64_t nil = reader->heap.constants[R_NIL], base = reader->heap.constants[R_BASE_ENVIRONMENT];
    return root->arguments == nil && root->function == nil && root->call == nil &&
           root->caller_environment == base && root->environment == base &&
           !tail_word(root, layout->promises) && tail_word(root, layout->node_stack) &&
           tail_word(root, layout->place) == nil;
}

/* NULL for one of R's own functions in C. */
static const struct r_function *function_of(struct r_reader *reader,
                                            const struct r_context *context)
{
    struct r_heap *heap = &reader->heap;
    uint64_t call_key = key_of(reader, context->call, context->function, 0);
    struct r_function_memo *by_call = &reader->by_call[call_key % R_MEMO_SLOTS];
    if (by_call->key == call_key)
        return &by_call->function;
    struct r_node closure = r_read_node(heap, context->function);
    if (r_type_of(&closure) != R_CLOSURE)
        return NULL;
    /* Many calls and closures are made for one use, of parts that last. */
    struct r_node call = r_read_node(heap, context->call);
    uint64_t callee = call.pair.value == context->function ? 0 : call.pair.value;
    uint64_t key = key_of(reader, closure.closure.body, closure.closure.environment, callee);
    struct r_function_memo *by_definition = &reader->by_definition[key % R_MEMO_SLOTS];
    size_t reads_left = heap->reads_left;
    if (by_definition->key == key)
        by_call->function = by_definition->function;
    else
        r_describe(heap, &closure, context->function, callee, &by_call->function);
    by_call->key = heap->reads_left ? call_key : 0;
    /* Cheap answers, as for the closures that each tryCatch makes, must not push out dear ones. */
    if (heap->reads_left && reads_left - heap->reads_left > DEAR_READS) {
        by_definition->key = key;
        by_definition->function = by_call->function;
    }
    return &by_call->function;
}

/* Where the innermost frame is. The engine's variables are found the first time that they hold a
 * function's own bytecode. */
static struct r_place current_place(struct r_reader *reader, uint64_t function)
{
    struct r_heap *heap = &reader->heap;
    uint64_t srcref = r_word(heap, reader->runtime.variables[R_PLACE]), engine[2];
    if (srcref != heap->constants[R_IN_BYTECODE])
        return (struct r_place){srcref};
    struct r_node closure = reader->engine ? (struct r_node){0} : r_read_node(heap, function);
    if (r_type_of(&closure) == R_CLOSURE)
        reader->engine =
            r_find_engine(heap, reader->runtime.variables[R_BESIDE_BYTECODE], closure.closure.body);
    if (r_fetch(heap, reader->engine, engine, sizeof engine) != sizeof engine)
        return (struct r_place){0};
    return r_bytecode_place(heap, engine[0], engine[1]);
}

/* Where the call that made a context is. */
static struct r_place place_of_call(struct r_reader *reader, const struct r_context *context)
{
    const struct r_layout *layout = &reader->runtime.layout;
    uint64_t srcref = tail_word(context, layout->place);
    if (srcref != reader->heap.constants[R_IN_BYTECODE])
        return (struct r_place){srcref};
    if (layout->has_inline_calls)
        return (struct r_place){.bytecode = context->bytecode, .offset = context->tail[0]};
    return r_bytecode_place(&reader->heap, context->bytecode, context->counter);
}

/* `callee` is the next context inwards that is a call, or NULL. */
static struct r_span span_in(struct r_reader *reader, const struct r_context *context,
                             const struct r_context *callee)
{
    struct r_place place =
        callee ? place_of_call(reader, callee) : current_place(reader, context->function);
    /* All that eval runs has one function, so its places are told apart by too little. */
    if (context->environment == reader->heap.constants[R_GLOBAL_ENVIRONMENT])
        return r_span_at(&reader->heap, place);
    uint64_t key = key_of(reader, context->function, place.srcref + place.bytecode, place.offset);
    struct r_span_memo *memo = &reader->spans[key % R_MEMO_SLOTS];
    if (memo->key != key) {
        memo->span = r_span_at(&reader->heap, place);
        memo->key = reader->heap.reads_left ? key : 0;
    }
    return memo->span;
}

static void put_text(struct r_reader *reader, const char *text)
{
    size_t size = r_text_length(text) + 1;
    memcpy(reader->stack + reader->length, text, size);
    reader->length += size;
}

/* `function` may be NULL. False if there is no room. */
static bool put(struct r_reader *reader, struct r_entry entry, const struct r_function *function)
{
    if (reader->length + sizeof entry + sizeof *function > sizeof reader->stack)
        return false;
    memcpy(reader->stack + reader->length, &entry, sizeof entry);
    reader->length += sizeof entry;
    put_text(reader, function ? function->name : "");
    put_text(reader, function ? function->package : "");
    put_text(reader, function ? function->file : "");
    return true;
}

/* A context lies in the native frame that runs its function, unless bytecode called that inline.
 * It is then just below the top of the engine's own stack, and the caller's counter serves. */
static uint64_t anchor_of(const struct r_reader *reader, uint64_t address,
                          const struct r_context *context)
{
    const struct r_layout *layout = &reader->runtime.layout;
    bool is_inline = layout->has_inline_calls &&
                     tail_word(context, layout->node_stack) - address < INLINE_REACH_BYTES;
    return is_inline ? context->counter : address;
}

static bool put_eval(struct r_reader *reader, uint64_t anchor, const struct r_context *context,
                     const struct r_context *callee)
{
    struct r_function code = {.span = span_in(reader, context, callee)};
    if (code.span.file)
        r_file_name(&reader->heap, code.span.file, code.file);
    return put(reader,
               (struct r_entry){anchor, *code.file ? code.span.first_line : 0, 0, R_ENTRY_EVAL},
               &code);
}

/* False if no more can be taken. */
static bool put_call(struct r_reader *reader, uint64_t address, const struct r_context *context,
                     const struct r_context *callee)
{
    struct r_entry entry = {anchor_of(reader, address, context)};
    const struct r_function *function = function_of(reader, context);
    if (!reader->heap.reads_left)
        return false;
    if (!function)
        return context->environment != reader->heap.constants[R_GLOBAL_ENVIRONMENT] ||
               put_eval(reader, entry.anchor, context, callee);
    if (function->span.file) {
        /* An argument is evaluated when it is first used, so the place may be in a caller. */
        struct r_span whole = function->span, at = span_in(reader, context, callee);
        bool is_within = at.file == whole.file && at.first_line >= whole.first_line &&
                         at.first_line <= whole.last_line;
        entry.line = is_within ? at.first_line : 0;
        entry.first_line = whole.first_line;
    }
    return put(reader, entry, function);
}

static enum runtime_status put_root(struct r_reader *reader, const struct r_context *root)
{
    if (!is_known_root(reader, root)) {
        reader->length = 0;
        put(reader, (struct r_entry){.kind = R_ENTRY_UNKNOWN_LAYOUT}, NULL);
    } else if (reader->is_main_program &&
               !put(reader, (struct r_entry){.kind = R_ENTRY_TOP_LEVEL}, NULL)) {
        return RUNTIME_TRUNCATED;
    }
    return RUNTIME_WHOLE;
}

static enum runtime_status follow_contexts(struct r_reader *reader, uint64_t address)
{
    struct r_context context, callee;
    for (int steps = 0, calls = 0; steps < CONTEXT_LIMIT && reader->heap.reads_left; steps++) {
        if (!read_context(reader, address, &context))
            return RUNTIME_TORN;
        if (!context.next)
            return is_static(reader, address) ? put_root(reader, &context) : RUNTIME_TORN;
        if (context.flags & FUNCTION_FLAG) {
            if (calls == R_DEPTH_LIMIT ||
                !put_call(reader, address, &context, calls ? &callee : NULL))
                break;
            callee = context;
            calls++;
        }
        address = context.next;
    }
    return RUNTIME_TRUNCATED;
}

struct runtime_stack r_read(struct r_reader *reader, const struct r_runtime *runtime,
                            struct runtime_memory memory, pid_t pid)
{
    uint64_t innermost = begin(reader, runtime, memory, pid);
    enum runtime_status status = innermost ? follow_contexts(reader, innermost) : RUNTIME_WHOLE;
    if (reader->heap.refused)
        status = RUNTIME_REFUSED;
    if (status == RUNTIME_TORN || status == RUNTIME_REFUSED)
        reader->length = 0;
    return (struct runtime_stack){status, reader->stack, reader->length};
}

uint64_t r_hash_stack(struct r_reader *reader, const struct r_runtime *runtime,
                      struct runtime_memory memory, pid_t pid)
{
    uint64_t hash = 0, address = begin(reader, runtime, memory, pid);
    struct r_context context;
    for (int i = 0; i < PLACE_CONTEXTS && read_context(reader, address, &context); i++) {
        hash = mix(hash, context.function);
        address = context.next;
    }
    return hash;
}
