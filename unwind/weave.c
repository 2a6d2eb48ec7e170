#include "unwind/weave.h"

#include "proc/base/text.h"
#include "unwind/arch/arch.h"
#include "unwind/arch/machine_code.h"

/* What an import would call the file: zstash/update.py. */
static const char *short_name(const char *file)
{
    const char *packages = strstr(file, "-packages/"), *library = strstr(file, "/lib/python3");
    if (packages)
        return packages + strlen("-packages/");
    const char *slash = library ? strchr(library + strlen("/lib/"), '/') : NULL;
    if (slash)
        return slash + 1;
    bool is_remark = *file == '<'; /* such as <frozen os> */
    return is_remark ? file : text_basename(file);
}

static bool parse_python(struct unwinder *unwinder, struct cursor in, bool *collecting)
{
    unwinder->python_frames.count = 0;
    const char *file = "";
    for (struct python_frame raw; in.left && cursor_read(&in, &raw, sizeof raw);) {
        const char *function = cursor_text(&in), *own_file = cursor_text(&in);
        if (raw.line == PYTHON_COLLECTING_LINE) {
            *collecting = true;
            continue;
        }
        file = *own_file ? own_file : file;
        /* From 3.13, a trampoline that tracebacks leave out too. */
        if (text_equal(file, "__init__") && !raw.anchor)
            continue;
        struct frame frame = {function, short_name(file), file,
                              raw.line, raw.first_line,   FRAME_PYTHON};
        *array_push(&unwinder->python_frames) =
            (struct anchored_frame){frames_intern(&unwinder->pool, frame), raw.anchor};
    }
    return !in.failed;
}

static bool is_evaluator(struct unwinder *unwinder, const struct interpreter *interpreter,
                         const struct native_frame *native)
{
    struct module *module = native->mapping->module;
    if (!module || module != interpreter->module)
        return false;
    uint64_t address = native->address - native->mapping->bias;
    if (address >= interpreter->evaluator_start && address < interpreter->evaluator_end)
        return true;
    /* The compiler moves rare paths into a function of their own. */
    const char *symbol = naming_symbol(&unwinder->namer, module, address);
    return symbol && text_after(symbol, "_PyEval_EvalFrameDefault");
}

/* Before 3.11 each call of the evaluator runs one frame. The innermost call may not have begun to,
 * or be done. Returns how many native frames can be put in order with the Python ones. */
static size_t anchor_by_counting(struct unwinder *unwinder, const struct interpreter *interpreter,
                                 bool whole)
{
    const struct walk *walk = &unwinder->walk;
    size_t calls = 0, frames = unwinder->python_frames.count, next = 0;
    array_each (native, &walk->frames)
        if (is_evaluator(unwinder, interpreter, native))
            calls++;
    bool comparable = whole && walk->end == WALK_ROOT;
    if (comparable && calls != frames && calls != frames + 1) {
        while (next < walk->frames.count &&
               walk->frames.items[next].mapping->module != interpreter->module)
            next++;
        return next;
    }
    size_t idle = comparable ? calls - frames : 0;
    array_each (native, &walk->frames) {
        if (!is_evaluator(unwinder, interpreter, native))
            continue;
        if (idle)
            idle--;
        else if (next < frames)
            unwinder->python_frames.items[next++].anchor = native->stack_pointer;
    }
    return walk->frames.count;
}

/* Appends the runs of Python frames, from `next` on, that belong to a native frame's stack. */
static size_t place_python(struct unwinder *unwinder, size_t next, uint64_t low, uint64_t high)
{
    for (size_t last = next; last < unwinder->python_frames.count; last++) {
        uint64_t anchor = unwinder->python_frames.items[last].anchor;
        if (anchor && (anchor < low || anchor >= high))
            break;
        while (anchor && next <= last)
            *array_push(&unwinder->frames) = unwinder->python_frames.items[next++].frame;
    }
    return next;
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

/* Only the thread that holds the GIL does, so during a collection it is the collector. */
static bool runs_interpreter(const struct walk *walk, const struct interpreter *interpreter)
{
    return walk->frames.count && walk->frames.items[0].mapping->module == interpreter->module;
}

/* Where a truncated Python stack ends, the native frames beyond have unread ones among them. */
static size_t before_unread_python(struct unwinder *unwinder, const struct interpreter *interpreter)
{
    uint64_t last_anchor = 0;
    array_each (python, &unwinder->python_frames)
        last_anchor = python->anchor ? python->anchor : last_anchor;
    size_t count = 0;
    for (const struct native_frame *native = unwinder->walk.frames.items;
         count < unwinder->walk.frames.count; native++, count++)
        if (native->stack_pointer > last_anchor && is_evaluator(unwinder, interpreter, native))
            break;
    return count;
}

/* Returns false if the two stacks cannot be of one moment. */
static bool join(struct unwinder *unwinder, const struct interpreter *interpreter,
                 enum python_status status)
{
    const struct walk *walk = &unwinder->walk;
    size_t usable = walk->frames.count, placed = 0, count = unwinder->python_frames.count;
    if (count && interpreter->python.layout.minor < 11)
        usable = anchor_by_counting(unwinder, interpreter, status == PYTHON_WHOLE);
    if (status == PYTHON_TRUNCATED)
        usable = before_unread_python(unwinder, interpreter);
    bool readable = interpreter->python.runtime, lacks_python = false;
    for (size_t i = 0; i < usable; i++) {
        const struct native_frame *native = &walk->frames.items[i];
        if (i + 1 < walk->frames.count)
            placed = place_python(unwinder, placed, native->stack_pointer, native[1].stack_pointer);
        lacks_python |= readable && !count && is_evaluator(unwinder, interpreter, native);
        bool is_interpreter = readable && interpreter->is_whole_module &&
                              native->mapping->module == interpreter->module;
        naming_append(&unwinder->namer, native, is_interpreter, &unwinder->frames);
        if (native->caller_is_unknown)
            add_marker(unwinder, "[caller unknown]");
    }
    bool all_used = usable == walk->frames.count;
    if (all_used && walk->end == WALK_ROOT && placed < count)
        return false;
    bool is_python_alone = !usable && count;
    if (all_used && walk->end != WALK_ROOT && !is_python_alone)
        add_marker(unwinder, walk->end == WALK_TRUNCATED ? "[truncated]" : "[unwinding failed]");
    while (placed < count)
        *array_push(&unwinder->frames) = unwinder->python_frames.items[placed++].frame;
    if (status == PYTHON_TRUNCATED)
        add_marker(unwinder, "[truncated]");
    else if (!all_used)
        add_marker(unwinder, "[native callers unknown]");
    else if (lacks_python)
        add_marker(unwinder, "[Python frames not read]");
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

bool weave_stack(struct unwinder *unwinder, const struct interpreter *interpreter,
                 enum python_status status, struct cursor python, struct named_stack *out)
{
    const struct walk *walk = &unwinder->walk;
    if (interpreter->problem)
        unwinder_warn(unwinder, "python-unsupported", interpreter->module->name,
                      interpreter->problem);
    if (status == PYTHON_REFUSED)
        unwinder_warn_refused(unwinder);
    unwinder->frames.count = 0;
    if (status != PYTHON_NOT_READ)
        unwinder->counts.python++;
    bool collecting = false;
    if (status == PYTHON_TORN || !parse_python(unwinder, python, &collecting) ||
        !join(unwinder, interpreter, status)) {
        unwinder->counts.torn++;
        return false;
    }
    *out =
        woven(unwinder,
              (walk->recovered ? STACK_FLAG_RECOVERED : 0) |
                  (is_spinning(walk) ? STACK_FLAG_SPINNING : 0) |
                  (collecting && runs_interpreter(walk, interpreter) ? STACK_FLAG_COLLECTING : 0));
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
