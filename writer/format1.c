#include "writer/format1.h"

#include "proc/base/text.h"
#include "proc/stack_gap.h"

/* The reason was stored only as words: "[no stack for ROLE: PHRASE]" or "[no stack: PHRASE]". */
static enum stack_gap parse_gap(const char *remark, char **role)
{
    const char *rest = text_after(remark, "[no stack");
    for (int gap = GAP_NONE + 1; rest && gap < GAP_COUNT; gap++) {
        AUTO_FREE char *ending = text_format(": %s]", stack_gap_phrase(gap));
        if (!text_ends_with(rest, ending))
            continue;
        AUTO_FREE char *subject = text_slice(rest, strlen(rest) - strlen(ending));
        const char *named = text_after(subject, " for ");
        *role = text_copy(named ? named : "");
        return gap;
    }
    *role = text_copy("");
    return rest ? GAP_UNEXPLAINED : GAP_NONE;
}

void format1_complete_row(void *context, enum table_id table, const union cell *row)
{
    const struct row_sink *sink = context;
    if (table != TABLE_FRAMES || row[FRAME_GAP].number != NO_ROW) {
        sink->visit(sink->context, table, row);
        return;
    }
    union cell frame[FRAME_COLUMNS];
    memcpy(frame, row, sizeof frame);
    bool is_marker = row[FRAME_KIND].number == FRAME_MARKER;
    AUTO_FREE char *role = NULL;
    frame[FRAME_GAP].number = parse_gap(is_marker ? row[FRAME_FUNCTION].text : "", &role);
    frame[FRAME_GAP_ROLE].text = role;
    sink->visit(sink->context, table, frame);
}
