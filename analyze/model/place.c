#include "analyze/model/place.h"

#include "analyze/model/frames.h"
#include "proc/base/style.h"
#include "proc/base/text.h"
#include "writer/reduce/views.h"

enum { SOURCE_WIDTH = 120 };

struct place place_of_most(const struct profile *profile, const number_array *seconds)
{
    place_array lines;
    places_rank(profile, seconds, RANK_LINE, &lines);
    struct place most = lines.count ? lines.items[0] : (struct place){.stack = NO_ROW};
    array_free(&lines);
    return most;
}

char *place_describe(const struct place *place)
{
    if (!place->frame)
        return text_copy("an unknown place");
    struct buffer out = {0};
    AUTO_FREE char *caption = frame_caption(place->frame);
    buffer_add_text(&out, caption);
    if (place->frame->source) {
        buffer_add_text(&out, " `");
        style_clip(&out, place->frame->source, SOURCE_WIDTH);
        buffer_add_char(&out, '`');
    }
    if (place->call) {
        AUTO_FREE char *call = frame_plain_name(place->call);
        buffer_format(&out, ", in %s", call);
    }
    return buffer_take(&out);
}
