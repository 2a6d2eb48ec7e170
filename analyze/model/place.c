#include "analyze/model/place.h"

#include "analyze/model/frames.h"
#include "proc/base/text.h"

struct place place_of_stack(const struct profile *profile, long stack)
{
    frame_path path = {0};
    profile_path(profile, stack, false, &path);
    size_t depth = 0;
    while (depth < path.count && !path.items[depth]->is_own)
        depth++;
    struct place place = {.stack = stack};
    if (depth < path.count) {
        place.frame = path.items[depth];
        place.call = depth ? path.items[depth - 1] : NULL;
    } else if (path.count) {
        place.frame = path.items[0];
    }
    array_free(&path);
    return place;
}

struct place place_of_most(const struct profile *profile, const number_array *seconds)
{
    ARRAY(struct place) lines = {0};
    struct map positions = {0}; /* plus one */
    struct place most = {.stack = NO_ROW};
    for (size_t stack = 0; stack < seconds->count; stack++) {
        if (!(seconds->items[stack] > 0))
            continue;
        struct place place = place_of_stack(profile, (long)stack);
        if (!place.frame)
            continue;
        uint64_t key = frame_key(place.frame, RANK_LINE);
        if (!map_number(&positions, key)) {
            *array_push(&lines) = place;
            map_set_number(&positions, key, lines.count);
        }
        struct place *line = &lines.items[map_number(&positions, key) - 1];
        line->seconds += seconds->items[stack];
        if (seconds->items[stack] > seconds->items[line->stack]) {
            line->stack = place.stack;
            line->call = place.call;
        }
        if (line->seconds > most.seconds)
            most = *line;
    }
    array_free(&lines);
    map_deinit(&positions);
    return most;
}

char *place_describe(const struct place *place)
{
    if (!place->frame)
        return text_copy("an unknown place");
    AUTO_FREE char *caption = frame_caption(place->frame);
    if (!place->call)
        return text_copy(caption);
    return text_format("%s, in %s", caption, place->call->function);
}
