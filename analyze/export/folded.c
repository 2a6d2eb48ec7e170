/* Folded stacks, as flamegraph.pl and many viewers read them. The counts are milliseconds,
 * wakeups or bytes. */
#include "analyze/export/export.h"
#include "analyze/model/call_tree.h"
#include "proc/base/escape.h"

static void add_name(struct buffer *out, const struct frame *frame)
{
    AUTO_BUFFER struct buffer safe = {0};
    escape_terminal(&safe, frame_name(frame));
    if (frame_is_interpreted(frame)) {
        buffer_add_text(&safe, " (");
        escape_terminal(&safe, frame->module);
        buffer_add_char(&safe, ')');
    }
    for (const char *c = buffer_text(&safe); *c; c++) {
        if (*c == ';')
            buffer_add_text(out, "\\x3b");
        else
            buffer_add_char(out, *c);
    }
}

struct error *export_folded(struct run *run, const struct request *request, struct answer *answer)
{
    struct buffer *out = &answer->file;
    AUTO_WEIGHTS struct weights weights;
    TRY(export_weights(run, request, answer, &weights));
    double scale = export_unit(&weights) == UNIT_SECONDS ? 1000 : 1;
    merged_stacks stacks = {0};
    frame_path path = {0};
    call_tree_stacks(&weights, request->interpreter, 0, &stacks);
    array_each (merged, &stacks) {
        if (merged->seconds * scale < 0.5)
            continue;
        profile_path(&weights.profile, merged->stack, request->interpreter, &path);
        for (size_t depth = path.count; depth-- > 0;) {
            add_name(out, path.items[depth]);
            buffer_add_char(out, depth > 0 ? ';' : ' ');
        }
        buffer_format(out, "%.0f\n", merged->seconds * scale);
    }
    array_free(&path);
    array_free(&stacks);
    return NULL;
}
