#include "unwind/r/frames.h"

#include "proc/base/text.h"
#include "unwind/r/detect.h"
#include "unwind/unwinder.h"

/* What R runs before it reads the script. */
#define STARTUP_FUNCTIONS ".First.sys .OptRequireMethods checkCompilerOptions getNamespace"

struct call {
    struct r_entry entry;
    const char *name, *package, *file;
};

typedef ARRAY(struct call) call_array;

/* The loop that reads and evaluates the script. */
bool r_is_evaluator(struct unwinder *unwinder, const struct interpreter *interpreter,
                    const struct native_frame *native)
{
    (void)unwinder;
    uint64_t address = native->address - native->mapping->bias;
    return native->mapping->module == interpreter->module &&
           address >= interpreter->evaluator_start && address < interpreter->evaluator_end;
}

static bool read_calls(struct cursor in, call_array *out)
{
    for (struct call call; in.left && cursor_read(&in, &call.entry, sizeof call.entry);) {
        call.name = cursor_text(&in);
        call.package = cursor_text(&in);
        call.file = cursor_text(&in);
        *array_push(out) = call;
    }
    return !in.failed;
}

static void add_frame(struct unwinder *unwinder, struct call call, struct interpreted_stack *out)
{
    const char *module = *call.package ? call.package : R_GLOBAL_MODULE;
    AUTO_FREE char *in_package = NULL;
    if (*call.file && *call.package)
        module = in_package = text_format("%s/%s", call.package, text_basename(call.file));
    else if (*call.file)
        module = text_basename(call.file);
    struct frame frame = {call.name, module, call.file, call.entry.line, call.entry.first_line,
                          FRAME_R};
    *array_push(&out->frames) =
        (struct anchored_frame){frames_intern(&unwinder->pool, frame), call.entry.anchor};
}

/* Packages use eval too, as on a model's formula. Only under `source` is its code a script's. */
static bool is_sourced(const call_array *calls, size_t eval)
{
    enum { CALLS_BETWEEN = 2 }; /* eval and withVisible */
    for (size_t i = eval + 1; i < calls->count && i <= eval + CALLS_BETWEEN + 1; i++)
        if (text_equal(calls->items[i].package, "base") &&
            text_in_list(calls->items[i].name, "source sys.source"))
            return true;
    return false;
}

/* Whether R has begun to read its script. If so, it gives the anchor too where that is known. */
static bool is_in_script(struct unwinder *unwinder, const struct interpreter *interpreter,
                         const struct call *outermost, uint64_t *anchor)
{
    const struct walk *walk = &unwinder->walk;
    array_each (native, &walk->frames) {
        if (r_is_evaluator(unwinder, interpreter, native)) {
            *anchor = native->stack_pointer;
            return true;
        }
    }
    return walk->end != WALK_ROOT &&
           !(outermost && *outermost->package && text_in_list(outermost->name, STARTUP_FUNCTIONS));
}

static void add_call(struct unwinder *unwinder, const struct interpreter *interpreter,
                     const call_array *calls, size_t index, struct interpreted_stack *out)
{
    struct call call = calls->items[index];
    if (call.entry.kind == R_ENTRY_UNKNOWN_LAYOUT) {
        AUTO_FREE char *problem =
            r_problem(interpreter->module, "keeps its calls in a form that runprof does not know");
        unwinder_warn(unwinder, R_UNSUPPORTED, interpreter->module->name, problem);
        return;
    }
    if (call.entry.kind == R_ENTRY_EVAL && !is_sourced(calls, index))
        return;
    if (call.entry.kind == R_ENTRY_TOP_LEVEL &&
        !is_in_script(unwinder, interpreter, index ? &calls->items[index - 1] : NULL,
                      &call.entry.anchor))
        return;
    if (call.entry.kind != R_ENTRY_FUNCTION)
        call.name = R_TOP_LEVEL;
    /* R wraps the body of an S4 method that has more arguments than its generic. */
    if (text_equal(call.name, ".local") && index + 1 < calls->count &&
        strchr(calls->items[index + 1].name, ','))
        call.name = calls->items[index + 1].name;
    add_frame(unwinder, call, out);
}

/* How many native frames lie within the outermost R frame that was read. */
static size_t within_read_frames(const struct walk *walk, const struct interpreted_stack *stack)
{
    uint64_t last_anchor = stack->frames.count ? array_last(&stack->frames)->anchor : 0;
    size_t count = 0;
    while (count < walk->frames.count && walk->frames.items[count].stack_pointer <= last_anchor)
        count++;
    return count;
}

/* A program that embeds R may call it from any thread. Their stacks lie below the main one's. */
static bool is_of_another_thread(const struct walk *walk, const call_array *calls)
{
    uint64_t anchor = calls->count ? calls->items[0].entry.anchor : 0;
    return anchor && walk->frames.count && anchor < walk->frames.items[0].stack_pointer;
}

bool r_parse(struct unwinder *unwinder, const struct interpreter *interpreter,
             struct runtime_stack stack, struct interpreted_stack *out)
{
    const struct walk *walk = &unwinder->walk;
    call_array calls = {0};
    bool is_sound = read_calls(cursor_over(stack.bytes, stack.length), &calls);
    if (is_of_another_thread(walk, &calls))
        calls.count = 0;
    for (size_t i = 0; is_sound && i < calls.count; i++)
        add_call(unwinder, interpreter, &calls, i, out);
    out->is_asleep = is_sound && calls.count && text_equal(calls.items[0].package, "base") &&
                     text_equal(calls.items[0].name, "Sys.sleep");
    array_free(&calls);
    /* Before 4.4 a dozen calls fill the copy of the native stack. Giving up its last frame puts the
     * remark outermost, where it does not cut R's own frames in two. */
    if (out->frames.count && walk->end != WALK_ROOT && walk->frames.count &&
        array_last(&walk->frames)->mapping->module == interpreter->module)
        out->usable = walk->frames.count - 1;
    if (stack.status == RUNTIME_TRUNCATED && within_read_frames(walk, out) < out->usable)
        out->usable = within_read_frames(walk, out);
    return is_sound;
}
