/* A flame graph as one picture with no script, which a README can show. */
#include <math.h>

#include "analyze/export/export.h"
#include "analyze/figure/picture.h"
#include "analyze/model/call_tree.h"
#include "proc/base/text.h"

enum { WIDTH = 1200, ROW = 18, NARROWEST_NAMED = 30 };
#define NARROWEST 0.5

struct error *export_flamegraph(struct run *run, const struct request *request,
                                struct answer *answer)
{
    enum picture_format format;
    TRY(picture_format_of(request->output, &format));
    AUTO_WEIGHTS struct weights weights;
    AUTO_CALL_TREE struct call_tree tree = {.with_interpreter = request->interpreter,
                                            .for_picture = true};
    TRY(export_weights(run, request, answer, &weights));
    call_tree_add(&tree, 0, &weights, NULL);
    AUTO_FREE char *title =
        text_format("%s: %s (blue is Python or R, orange is native)",
                    json_text_at(run->summary, "name"), export_amount(&weights).text);
    AUTO_FIGURE struct figure *figure = figure_create(title, WIDTH);
    /* The root is at the end. */
    AUTO_FREE struct place {
        double free_x, y;
    } *places = allocate(tree.nodes.count + 1, sizeof *places);
    places[tree.nodes.count] = (struct place){FIGURE_MARGIN, figure->height - ROW};
    for (size_t i = 0; i < tree.nodes.count; i++) {
        const struct call_node *node = &tree.nodes.items[i];
        struct place *parent =
            &places[node->parent == NO_ROW ? tree.nodes.count : (size_t)node->parent];
        double share = node->total_s[0] / tree.total_s[0],
               width = share * (WIDTH - 2 * FIGURE_MARGIN);
        places[i] = (struct place){parent->free_x, parent->y + ROW};
        parent->free_x += width;
        if (width < NARROWEST)
            continue;
        AUTO_FREE char *tooltip = text_format(
            "%s (%s): %s, %s", frame_name(node->frame), node->frame->module,
            human(export_unit(&weights), node->total_s[0]).text, human_share(share).text);
        figure_box(figure, short_text_format("box %s", frame_language(node->frame)).text, tooltip,
                   (struct point){places[i].free_x, places[i].y}, width, ROW - 1);
        if (width > NARROWEST_NAMED)
            figure_text(figure, "on-box", frame_name(node->frame),
                        (struct point){places[i].free_x + 3, places[i].y + 13}, width - 6);
        figure->height = fmax(figure->height, places[i].y + ROW + FIGURE_MARGIN);
    }
    return picture_write(figure, format, answer);
}
