#include "writer/summary/describe_holders.h"

#include "proc/base/style.h"
#include "writer/summary/describe_hot.h"
#include "writer/summary/summary.h"

enum { NAMED_LEADERS = 3, LEADER_WIDTH = 36, SOURCE_WIDTH = 48 };
#define NOTABLE_SHARE 0.05

static void add_name(const json_t *entry, struct buffer *out)
{
    bool has_line = json_number_at(entry, "line") > 0 && *json_text_at(entry, "file");
    style_clip(out, has_line ? json_text_at(entry, "file") : describe_function(entry),
               LEADER_WIDTH);
    if (has_line)
        buffer_format(out, ":%.0f", json_number_at(entry, "line"));
}

void describe_holders(const json_t *summary, struct buffer *out)
{
    size_t i;
    const json_t *entry;
    json_array_foreach (json_object_get(summary, "held_by"), i, entry) {
        double bytes = json_number_at(entry, "self_bytes");
        if (i == NAMED_LEADERS ||
            (i && !(bytes >= NOTABLE_SHARE * summary_metric(summary, METRIC_PEAK_MEMORY))))
            break;
        buffer_add_text(out, i ? ", " : "");
        add_name(entry, out);
        buffer_format(out, " %s", human_bytes(bytes).text);
        if (i == 0 && *json_text_at(entry, "source")) {
            buffer_add_text(out, " `");
            style_clip(out, json_text_at(entry, "source"), SOURCE_WIDTH);
            buffer_add_char(out, '`');
        }
    }
}
