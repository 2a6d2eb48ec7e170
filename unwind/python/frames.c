#include "unwind/python/frames.h"

#include "proc/base/text.h"
#include "unwind/unwinder.h"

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

struct entry {
    struct python_frame raw;
    const char *function, *qualified_name;
    const char *file; /* begins as "" */
};

static bool next_entry(struct cursor *in, struct entry *entry)
{
    if (!in->left || !cursor_read(in, &entry->raw, sizeof entry->raw))
        return false;
    entry->function = cursor_text(in);
    entry->qualified_name = cursor_text(in);
    const char *own_file = cursor_text(in);
    entry->file = *own_file ? own_file : entry->file;
    return true;
}

static bool is_frame(const struct entry *entry)
{
    /* From 3.13, a trampoline that tracebacks leave out too. */
    bool is_trampoline = text_equal(entry->file, "__init__") && !entry->raw.anchor;
    return entry->raw.line >= 0 && !is_trampoline;
}

/* The functions around a definition are left out: make.<locals>.Model.step is Model.step. A name
 * that was changed after compiling has no class. */
static const char *with_class(const char *function, const char *qualified_name)
{
    static const char locals[] = "<locals>.";
    for (const char *found; (found = strstr(qualified_name, locals));)
        qualified_name = found + strlen(locals);
    const char *dot = strrchr(qualified_name, '.');
    return dot && *function != '<' && text_equal(dot + 1, function) ? qualified_name : function;
}

static const struct frame *frame_of(struct frame_pool *pool, const struct python_layout *layout,
                                    const struct entry *entry)
{
    struct frame frame = {entry->function, short_name(entry->file), entry->file,
                          entry->raw.line, entry->raw.first_line,   FRAME_PYTHON};
    if (layout->at[PYTHON_CODE_QUALIFIED_NAME])
        frame.qualified_name = with_class(entry->function, entry->qualified_name);
    return frames_intern(pool, frame);
}

void python_list_frames(struct frame_pool *pool, const struct python_reader *reader,
                        frame_list *out)
{
    struct cursor in = cursor_over(reader->stack, reader->length);
    for (struct entry entry = {.file = ""}; next_entry(&in, &entry);)
        if (is_frame(&entry))
            *array_push(out) = frame_of(pool, &reader->python.layout, &entry);
}

static bool parse_frames(struct unwinder *unwinder, const struct python_layout *layout,
                         struct cursor in, struct interpreted_stack *out)
{
    for (struct entry entry = {.file = ""}; next_entry(&in, &entry);) {
        out->collecting |= entry.raw.line == PYTHON_COLLECTING_LINE;
        if (is_frame(&entry))
            *array_push(&out->frames) = (struct anchored_frame){
                frame_of(&unwinder->pool, layout, &entry), entry.raw.anchor};
    }
    return !in.failed;
}

/* Each marker goes just inside the frame that runs its task. They come innermost first. */
static void insert_tasks(struct unwinder *unwinder, struct cursor in, struct interpreted_stack *out)
{
    size_t frames_before[PYTHON_DEPTH_LIMIT], entries = 0, frames = 0, inserted = 0;
    for (struct entry entry = {.file = ""}; next_entry(&in, &entry);) {
        bool is_dask = entry.raw.line == PYTHON_DASK_TASK_LINE;
        if (entry.raw.line >= 0 && entries < PYTHON_DEPTH_LIMIT) {
            frames_before[entries++] = frames;
            frames += is_frame(&entry);
        } else if ((is_dask || entry.raw.line == PYTHON_ASYNCIO_TASK_LINE) &&
                   (size_t)entry.raw.first_line < entries) {
            size_t at = frames_before[entry.raw.first_line] + inserted++;
            array_extend(&out->frames, out->frames.count + 1);
            struct anchored_frame *place = &out->frames.items[at];
            memmove(place + 1, place, (out->frames.count - 1 - at) * sizeof *place);
            *place = (struct anchored_frame){task_marker(&unwinder->task_markers, &unwinder->pool,
                                                         is_dask ? TASK_OF_DASK : TASK_OF_ASYNCIO,
                                                         entry.function)};
        }
    }
}

bool python_is_evaluator(struct unwinder *unwinder, const struct interpreter *interpreter,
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
                                 bool whole, struct interpreted_stack *out)
{
    const struct walk *walk = &unwinder->walk;
    size_t calls = 0, frames = out->frames.count, next = 0;
    array_each (native, &walk->frames)
        if (python_is_evaluator(unwinder, interpreter, native))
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
        if (!python_is_evaluator(unwinder, interpreter, native))
            continue;
        if (idle)
            idle--;
        else if (next < frames)
            out->frames.items[next++].anchor = native->stack_pointer;
    }
    return walk->frames.count;
}

/* Where a truncated Python stack ends, the native frames beyond have unread ones among them. */
static size_t before_unread(struct unwinder *unwinder, const struct interpreter *interpreter,
                            const struct interpreted_stack *stack)
{
    uint64_t last_anchor = 0;
    array_each (python, &stack->frames)
        last_anchor = python->anchor ? python->anchor : last_anchor;
    size_t count = 0;
    for (const struct native_frame *native = unwinder->walk.frames.items;
         count < unwinder->walk.frames.count; native++, count++)
        if (native->stack_pointer > last_anchor &&
            python_is_evaluator(unwinder, interpreter, native))
            break;
    return count;
}

static bool is_in_collector(struct unwinder *unwinder, const struct interpreter *interpreter)
{
    array_each (native, &unwinder->walk.frames) {
        struct module *module = native->mapping->module;
        const char *symbol =
            module == interpreter->module
                ? naming_symbol(&unwinder->namer, module, native->address - native->mapping->bias)
                : NULL;
        if (symbol && text_after(symbol, "gc_collect_"))
            return true;
    }
    return false;
}

bool python_parse(struct unwinder *unwinder, const struct interpreter *interpreter,
                  struct runtime_stack stack, struct interpreted_stack *out)
{
    if (!parse_frames(unwinder, &interpreter->runtime.python.layout,
                      cursor_over(stack.bytes, stack.length), out))
        return false;
    /* Without the GIL, other threads run during part of a collection. */
    if (out->collecting && interpreter->runtime.python.layout.is_free_threaded)
        out->collecting = is_in_collector(unwinder, interpreter);
    if (out->frames.count && interpreter->runtime.python.layout.minor < 11)
        out->usable = anchor_by_counting(unwinder, interpreter, stack.status == RUNTIME_WHOLE, out);
    if (stack.status == RUNTIME_TRUNCATED)
        out->usable = before_unread(unwinder, interpreter, out);
    insert_tasks(unwinder, cursor_over(stack.bytes, stack.length), out);
    return true;
}
