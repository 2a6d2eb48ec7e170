#include "unwind/generated/labels.h"

#include "proc/base/text.h"
#include "unwind/generated/jit_labels.h"
#include "unwind/names/demangle.h"

const struct frame *label_frame(struct frame_pool *pool, const char *label, const char *file,
                                int line)
{
    const struct frame *known = jit_label_frame(pool, label, file, line);
    if (known)
        return known;
    AUTO_FREE char *readable = text_after(label, "_Z") ? demangle(label) : text_copy(label);
    return frames_intern(pool, (struct frame){readable, GENERATED_MODULE, file, line});
}

bool label_is_trampoline(const char *label)
{
    return text_after(label, "py::");
}
