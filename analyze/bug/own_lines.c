#include "analyze/bug/own_lines.h"

#include "analyze/model/frames.h"
#include "writer/reduce/own_places.h"
#include "writer/summary/describe_hot.h"

enum { MOST_LINES = 8, FIGURES_WIDTH = 15 };
/* Of the clock's total, and of the wall time. */
#define SMALLEST_SHARE 0.01

static void add_line(const struct place *place, double whole_s, json_t *lines)
{
    AUTO_JSON json_t *row = json_object();
    place_set_call(row, place);
    AUTO_FREE char *caption = frame_caption(place->frame), *call = describe_call(row);
    lines_add(lines, "%5s %9s  %s%s%s", human_share(place->seconds / whole_s).text,
              human_seconds(place->seconds).text, caption, call ? ", " : "", call ? call : "");
    if (place->frame->source)
        lines_add(lines, "%*s  | %s", FIGURES_WIDTH, "", place->frame->source);
}

void own_lines_add(const struct weights *weights, const char *heading, struct answer *answer)
{
    double least_s = SMALLEST_SHARE * weights->total_s;
    if (weights->clock == CLOCK_WAIT && least_s < SMALLEST_SHARE * weights->run->wall_s)
        least_s = SMALLEST_SHARE * weights->run->wall_s;
    json_t *lines = answer_lines(answer, heading);
    place_array ranked;
    places_rank(&weights->profile, &weights->seconds, RANK_LINE, &ranked);
    size_t count = 0;
    array_each (place, &ranked) {
        if (count == MOST_LINES || place->seconds < least_s)
            break;
        if (!place->frame->is_own)
            continue;
        add_line(place, weights->total_s, lines);
        count++;
    }
    array_free(&ranked);
}
