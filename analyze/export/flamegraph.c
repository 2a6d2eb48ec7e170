/* A flame graph as one SVG picture with no script, which a README can show. */
#include <math.h>

#include "analyze/chart/chart.h"
#include "analyze/export/export.h"
#include "analyze/model/call_tree.h"
#include "proc/base/text.h"

enum { WIDTH = 1200, MARGIN = 8, TOP = 30, ROW = 18, LETTER = 7 };
#define NARROWEST 0.5

struct error *export_flamegraph(struct run *run, const struct request *request,
                                struct answer *answer)
{
    struct buffer *out = &answer->file;
    AUTO_WEIGHTS struct weights weights;
    AUTO_CALL_TREE struct call_tree tree = {.with_interpreter = request->interpreter,
                                            .for_picture = true};
    AUTO_BUFFER struct buffer boxes = {0};
    TRY(export_weights(run, request, answer, &weights));
    call_tree_add(&tree, 0, &weights, NULL);
    /* The root is at the end. */
    AUTO_FREE struct place {
        double free_x, y;
    } *places = allocate(tree.nodes.count + 1, sizeof *places);
    places[tree.nodes.count] = (struct place){MARGIN, TOP - ROW};
    double lowest = TOP;
    for (size_t i = 0; i < tree.nodes.count; i++) {
        const struct call_node *node = &tree.nodes.items[i];
        struct place *parent =
            &places[node->parent == NO_ROW ? tree.nodes.count : (size_t)node->parent];
        double share = node->total_s[0] / tree.total_s[0], width = share * (WIDTH - 2 * MARGIN);
        places[i] = (struct place){parent->free_x, parent->y + ROW};
        parent->free_x += width;
        if (width < NARROWEST)
            continue;
        AUTO_FREE char *tooltip = text_format(
            "%s (%s): %s, %s", node->frame->function, node->frame->module,
            human(export_unit(&weights), node->total_s[0]).text, human_share(share).text);
        chart_mark(&(struct chart){&boxes}, "rect", tooltip,
                   "class=\"box %s\" x=\"%.1f\" y=\"%.0f\" width=\"%.1f\" height=\"%d\"",
                   frame_language(node->frame), places[i].free_x, places[i].y, width, ROW - 1);
        if (width > 4 * LETTER)
            chart_text(&(struct chart){&boxes}, places[i].free_x + 3, places[i].y + 13, "on-box",
                       node->frame->function, (size_t)(width / LETTER) - 1);
        lowest = fmax(lowest, places[i].y);
    }
    AUTO_FREE char *title =
        text_format("%s: %s (blue is Python, orange is native)", json_text_at(run->summary, "name"),
                    export_amount(&weights).text);
    svg_begin(out, true, WIDTH, lowest + ROW + MARGIN, title);
    buffer_format(out, "%s</svg>\n", buffer_text(&boxes));
    return NULL;
}
