#include "unwind/names/naming.h"
#include "unwind/unwinder.h"

struct named_stack weave_stack(struct unwinder *unwinder)
{
    const struct walk *walk = &unwinder->walk;
    frame_list *out = &unwinder->frames;
    out->count = 0;
    array_each (native, &walk->frames)
        naming_append(&unwinder->pool, native, false, out);
    if (walk->end != WALK_ROOT)
        *array_push(out) = frames_marker(
            &unwinder->pool, walk->end == WALK_TRUNCATED ? "[truncated]" : "[unwinding failed]");
    return (struct named_stack){out->items, out->count, walk->recovered ? SHOT_RECOVERED : 0};
}
