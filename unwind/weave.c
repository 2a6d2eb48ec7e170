#include "unwind/weave.h"

#include "proc/base/text.h"
#include "unwind/arch/arch.h"
#include "unwind/arch/machine_code.h"

/* Appends the runs of interpreted frames, of those that are left, that belong to a native frame. */
static void place(struct unwinder *unwinder, struct interpreted_stack *stack, uint64_t low,
                  uint64_t high)
{
    for (size_t last = stack->placed; last < stack->frames.count; last++) {
        uint64_t anchor = stack->frames.items[last].anchor;
        if (anchor && (anchor < low || anchor >= high))
            break;
        while (anchor && stack->placed <= last)
            *array_push(&unwinder->frames) = stack->frames.items[stack->placed++].frame;
    }
}

static void add_marker(struct unwinder *unwinder, const char *remark)
{
    *array_push(&unwinder->frames) = frames_marker(&unwinder->pool, remark);
}

/* The instruction with which a spin lock waits is slow, so a signal arrives just after it. */
static bool is_spinning(const struct walk *walk)
{
    const struct native_frame *leaf = walk->frames.items;
    if (!walk->frames.count || !leaf->mapping->module)
        return false;
    uint64_t address = leaf->address - leaf->mapping->bias;
    const unsigned char *code =
        module_bytes(leaf->mapping->module, address - ARCH_SPIN_BYTES, (size_t)2 * ARCH_SPIN_BYTES);
    return code && arch_is_spinning(code);
}

/* Only one thread at a time runs an interpreter, so during a collection it is the collector. */
static bool is_collecting(const struct unwinder *unwinder, const struct interpreters *interpreters)
{
    const struct walk *walk = &unwinder->walk;
    for (int kind = 0; kind < RUNTIME_COUNT; kind++)
        if (unwinder->interpreted[kind].collecting && walk->frames.count &&
            walk->frames.items[0].mapping->module == interpreters->of[kind].module)
            return true;
    return false;
}

static bool is_in_interpreter(const struct interpreters *interpreters,
                              const struct native_frame *native)
{
    for (int kind = 0; kind < RUNTIME_COUNT; kind++) {
        const struct interpreter *interpreter = &interpreters->of[kind];
        if (interpreter->runtime.address && interpreter->is_whole_module &&
            native->mapping->module == interpreter->module)
            return true;
    }
    return false;
}

static void append_native(struct unwinder *unwinder, const struct interpreters *interpreters,
                          size_t usable)
{
    const struct walk *walk = &unwinder->walk;
    for (size_t i = 0; i < usable; i++) {
        const struct native_frame *native = &walk->frames.items[i];
        for (int kind = 0; kind < RUNTIME_COUNT && i + 1 < walk->frames.count; kind++)
            place(unwinder, &unwinder->interpreted[kind], native->stack_pointer,
                  native[1].stack_pointer);
        naming_append(&unwinder->namer, native, is_in_interpreter(interpreters, native),
                      &unwinder->frames);
        if (native->caller_is_unknown)
            add_marker(unwinder, "[caller unknown]");
    }
}

/* Where the next run of a stack's frames lies on the C stack, or UINT64_MAX if that is unknown. */
static uint64_t next_anchor(const struct interpreted_stack *stack)
{
    for (size_t i = stack->placed; i < stack->frames.count; i++)
        if (stack->frames.items[i].anchor)
            return stack->frames.items[i].anchor;
    return UINT64_MAX;
}

/* The interpreter whose frames come next, or NULL if all have been placed. */
static struct interpreted_stack *innermost_left(struct unwinder *unwinder)
{
    struct interpreted_stack *innermost = NULL;
    for (int kind = 0; kind < RUNTIME_COUNT; kind++) {
        struct interpreted_stack *stack = &unwinder->interpreted[kind];
        if (stack->placed < stack->frames.count &&
            (!innermost || next_anchor(stack) < next_anchor(innermost)))
            innermost = stack;
    }
    return innermost;
}

/* For an interpreter that is running on this stack, but gave no frames. Otherwise NULL. */
static const char *unread_remark(struct unwinder *unwinder, const struct interpreters *interpreters)
{
    for (int kind = 0; kind < RUNTIME_COUNT; kind++) {
        const struct interpreter *interpreter = &interpreters->of[kind];
        if (!interpreter->runtime.address || unwinder->interpreted[kind].frames.count)
            continue;
        array_each (native, &unwinder->walk.frames)
            if (interpreter_types[kind]->is_evaluator(unwinder, interpreter, native))
                return interpreter_types[kind]->unread_remark;
    }
    return NULL;
}

/* Returns false if the stacks cannot be of one moment. */
static bool join(struct unwinder *unwinder, const struct interpreters *interpreters,
                 const struct runtime_stack stacks[RUNTIME_COUNT])
{
    const struct walk *walk = &unwinder->walk;
    size_t usable = walk->frames.count;
    bool is_truncated = false;
    for (int kind = 0; kind < RUNTIME_COUNT; kind++) {
        if (unwinder->interpreted[kind].usable < usable)
            usable = unwinder->interpreted[kind].usable;
        is_truncated |= stacks[kind].status == RUNTIME_TRUNCATED;
    }
    append_native(unwinder, interpreters, usable);
    bool all_used = usable == walk->frames.count, some_left = innermost_left(unwinder);
    if (all_used && walk->end == WALK_ROOT && some_left)
        return false;
    bool is_interpreted_alone = !usable && some_left;
    if (all_used && walk->end != WALK_ROOT && !is_interpreted_alone)
        add_marker(unwinder, walk->end == WALK_TRUNCATED ? "[truncated]" : "[unwinding failed]");
    for (struct interpreted_stack *stack; (stack = innermost_left(unwinder));)
        *array_push(&unwinder->frames) = stack->frames.items[stack->placed++].frame;
    const char *remark = NULL;
    if (is_truncated)
        remark = "[truncated]";
    else if (!all_used)
        remark = "[native callers unknown]";
    else
        remark = unread_remark(unwinder, interpreters);
    if (remark)
        add_marker(unwinder, remark);
    return true;
}

static void warn_of_missing_names(struct unwinder *unwinder)
{
    if (unwinder->namer.overdue) {
        AUTO_FREE char *message = text_format(
            "the debug information of %s took over %d s to load, so some of its frames lack names "
            "or lines; a slow file system or debuginfod server may be the cause",
            unwinder->namer.overdue, LONGEST_LOAD_S);
        unwinder_warn(unwinder, "names-overdue", unwinder->namer.overdue, message);
        unwinder->namer.overdue = NULL;
    }
    if (unwinder->namer.failed) {
        AUTO_FREE char *message = text_format(
            "reading the debug information of %s met a fault, so some of its frames lack names or "
            "lines; the file may be damaged, or memory may be short",
            unwinder->namer.failed);
        unwinder_warn(unwinder, "names-failed", unwinder->namer.failed, message);
        unwinder->namer.failed = NULL;
    }
    AUTO_FREE char *changed = unwinder->module_cache.changed;
    unwinder->module_cache.changed = NULL;
    if (changed) {
        AUTO_FREE char *message = text_format(
            "%s was overwritten in place during the run, so some of its frames lack names and "
            "callers; to keep them, remove the old file before copying, or use mv or install",
            changed);
        unwinder_warn(unwinder, "module-changed", changed, message);
    }
}

static struct named_stack woven(struct unwinder *unwinder, unsigned flags)
{
    warn_of_missing_names(unwinder);
    struct named_stack stack = {unwinder->frames.items, unwinder->frames.count, flags};
    array_each (frame, &unwinder->frames)
        stack.provisional |= naming_is_stand_in(*frame);
    return stack;
}

/* Returns false if the stack is torn. */
static bool parse(struct unwinder *unwinder, enum runtime_kind kind,
                  const struct interpreter *interpreter, struct runtime_stack stack)
{
    const struct interpreter_type *type = interpreter_types[kind];
    struct interpreted_stack *out = &unwinder->interpreted[kind];
    out->frames.count = out->placed = 0;
    out->usable = unwinder->walk.frames.count;
    out->collecting = out->is_asleep = false;
    if (interpreter->problem)
        unwinder_warn(unwinder, type->unsupported_code, interpreter->module->name,
                      interpreter->problem);
    if (stack.status == RUNTIME_REFUSED)
        unwinder_warn_refused(unwinder);
    if (stack.status == RUNTIME_NOT_READ)
        return true;
    return stack.status != RUNTIME_TORN && type->parse(unwinder, interpreter, stack, out);
}

bool weave_stack(struct unwinder *unwinder, const struct interpreters *interpreters,
                 const struct runtime_stack stacks[RUNTIME_COUNT], struct named_stack *out)
{
    const struct walk *walk = &unwinder->walk;
    bool was_read = false, is_sound = true;
    for (int kind = 0; kind < RUNTIME_COUNT; kind++) {
        was_read |= stacks[kind].status != RUNTIME_NOT_READ;
        is_sound &= parse(unwinder, kind, &interpreters->of[kind], stacks[kind]);
    }
    if (was_read)
        unwinder->counts.python++;
    unwinder->frames.count = 0;
    if (!is_sound || !join(unwinder, interpreters, stacks)) {
        unwinder->counts.torn++;
        return false;
    }
    *out = woven(unwinder, (walk->recovered ? STACK_FLAG_RECOVERED : 0) |
                               (is_spinning(walk) ? STACK_FLAG_SPINNING : 0) |
                               (is_collecting(unwinder, interpreters) ? STACK_FLAG_COLLECTING : 0));
    return true;
}

struct named_stack weave_again(struct unwinder *unwinder, struct named_stack stack)
{
    unwinder->frames.count = 0;
    for (size_t i = 0; i < stack.count; i++) {
        if (naming_is_stand_in(stack.frames[i]))
            naming_append_again(&unwinder->namer, stack.frames[i], &unwinder->frames);
        else
            *array_push(&unwinder->frames) = stack.frames[i];
    }
    return woven(unwinder, stack.flags);
}
