#include "writer/reduce/views.h"

#include "proc/base/buffer.h"
#include "proc/base/text.h"
#include "writer/reduce/own_native.h"

static struct profile borrow(const struct profile *profile)
{
    struct profile view = {0};
    array_each (frame, &profile->frames)
        *array_push(&view.frames) = *frame;
    array_each (node, &profile->stacks)
        *array_push(&view.stacks) = *node;
    array_each (file, &profile->files)
        *array_push(&view.files) = *file;
    return view;
}

bool frame_is_import(const struct frame *frame)
{
    return frame->kind == FRAME_PYTHON && (text_after(frame->module, "<frozen importlib") ||
                                           text_after(frame->module, "importlib/_bootstrap"));
}

char *frame_plain_name(const struct frame *frame)
{
    if (frame_is_import(frame))
        return text_copy("import");
    if (frame_is_unnamed(frame))
        return text_copy(frame->module);
    if (frame_is_interpreted(frame))
        return text_copy(frame->function);
    struct buffer out = {0};
    int depth = 0;
    for (const char *c = frame->function; *c; c++) {
        if (!depth && text_after(c, "::operator")) {
            buffer_add_text(&out, c);
            break;
        }
        if (*c == '<')
            depth++;
        else if (*c == '>' && depth)
            depth--;
        else if (!depth)
            buffer_add_char(&out, *c);
    }
    /* Rust's <Type as Trait>::method would lose its subject. */
    if (*frame->function == '<' || depth) {
        buffer_truncate(&out, 0);
        buffer_add_text(&out, frame->function);
    }
    return buffer_take(&out);
}

struct folder {
    const struct profile *profile;
    struct profile view;
    struct map made; /* to a frame of the view, plus one */
};

/* What a stack passes on to those that it calls. */
struct lineage {
    const struct frame *named;       /* the nearest, other than the interpreter's */
    const struct frame *interpreter; /* the nearest of those that has a name */
    const struct frame *template;    /* the outermost of the run that the stack ends in */
    long shown;                      /* the nearest stack that does not end in the interpreter */
};

static long made_frame(struct folder *folder, struct frame frame)
{
    frame.function = names_keep(&folder->view.texts, frame.function);
    uint64_t key = frame_key(&frame, RANK_LINE) + frame.kind;
    if (!map_number(&folder->made, key)) {
        *array_push(&folder->view.frames) = frame;
        map_set_number(&folder->made, key, folder->view.frames.count);
    }
    return (long)map_number(&folder->made, key) - 1;
}

/* With no line of its own. */
static long renamed(struct folder *folder, struct frame frame, const char *function)
{
    frame.function = function;
    frame.file = names_keep(&folder->view.texts, "");
    frame.line = frame.first_line = 0;
    frame.source = frame.qualified_name = NULL;
    frame.is_own = false;
    if (frame_is_import(&frame))
        frame.module = names_keep(&folder->view.texts, "importlib");
    return made_frame(folder, frame);
}

static long inside(struct folder *folder, const struct frame *frame, const struct frame *caller)
{
    AUTO_FREE char *name = frame_plain_name(caller), *function = text_format("inside %s", name);
    return renamed(folder, *frame, function);
}

static const struct frame *caller_to_name(const struct frame *frame, const struct lineage *above)
{
    if (frame->kind == FRAME_INTERPRETER)
        return above->interpreter;
    /* A stripped program's callback is no part of the library that calls it. */
    const struct frame *caller = above->named;
    bool is_callback =
        caller && frame->is_own && !caller->is_own && caller->module != frame->module;
    return is_callback ? NULL : caller;
}

/* The view's frame for one of the profile's, or NO_ROW if it is not shown. Updates the lineage. */
static long fold_frame(struct folder *folder, long row, struct lineage *lineage)
{
    const struct frame *frame = &folder->profile->frames.items[row], *template = lineage->template;
    lineage->template = NULL;
    if (frame_is_unnamed(frame)) {
        const struct frame *caller = caller_to_name(frame, lineage);
        return caller ? inside(folder, frame, caller) : row;
    }
    if (frame->kind == FRAME_INTERPRETER) {
        lineage->interpreter = frame;
        return row;
    }
    lineage->named = frame->kind == FRAME_MARKER || frame_is_runtime_start(frame) ? NULL : frame;
    if (frame_is_import(frame))
        return renamed(folder, *frame, "import");
    if (frame->is_own || !frame_is_library_template(frame))
        return row;
    if (template && template->module == frame->module) {
        lineage->template = template;
        return frame->kind == FRAME_INLINED ? NO_ROW : inside(folder, frame, template);
    }
    lineage->template = frame;
    AUTO_FREE char *name = frame_plain_name(frame);
    struct frame plain = *frame;
    plain.function = name;
    return made_frame(folder, plain);
}

struct profile view_folded(const struct profile *profile)
{
    struct folder folder = {profile, borrow(profile)};
    struct stack_node *nodes = folder.view.stacks.items;
    AUTO_FREE struct lineage *lineages = allocate(profile->stacks.count, sizeof *lineages);
    for (size_t stack = 0; stack < profile->stacks.count; stack++) {
        struct stack_node node = nodes[stack];
        struct lineage *lineage = &lineages[stack];
        *lineage =
            node.parent == NO_ROW ? (struct lineage){.shown = NO_ROW} : lineages[node.parent];
        if (node.frame == NO_ROW)
            continue;
        bool is_interpreter = profile->frames.items[node.frame].kind == FRAME_INTERPRETER;
        long frame = fold_frame(&folder, node.frame, lineage);
        long above = is_interpreter ? node.parent : lineage->shown;
        bool repeats = frame != node.frame && above != NO_ROW && nodes[above].frame == frame;
        if (frame == NO_ROW || repeats)
            nodes[stack] = nodes[above];
        else
            nodes[stack].frame = frame;
        if (!is_interpreter)
            lineage->shown = (long)stack;
    }
    map_deinit(&folder.made);
    return folder.view;
}

struct profile view_own(const struct profile *profile)
{
    struct profile view = view_folded(profile);
    size_t count = view.stacks.count;
    long elsewhere = profile_add_marker(&view, "[not under your code]");
    struct stack_node *nodes = view.stacks.items, unowned = nodes[elsewhere];
    view.stacks.count = count;
    for (size_t stack = 0; stack < count; stack++) {
        const struct frame *frame = profile_frame(&view, (long)stack);
        long parent = nodes[stack].parent;
        bool is_below_own = parent != NO_ROW && profile_frame(&view, parent)->is_own;
        if (frame && (frame->is_own || frame->gap != GAP_NONE))
            nodes[stack].parent = is_below_own ? parent : NO_ROW;
        else
            nodes[stack] = is_below_own ? nodes[parent] : unowned;
    }
    return view;
}
