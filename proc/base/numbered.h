/* Names that differ only in a final number, such as worker-1 and worker-2, are of one kind. */
#pragma once

#include "proc/base/text.h"

/* Allocated. */
static inline char *name_without_number(const char *name)
{
    size_t length = strlen(name);
    while (length && strchr("0123456789", name[length - 1]))
        length--;
    bool numbered = length > 1 && name[length] && strchr("-_:/ #", name[length - 1]);
    return numbered ? text_slice(name, length - 1) : text_copy(name);
}
