/* Names for addresses, from a module's symbols and debug information. */
#pragma once

#include "unwind/frames.h"
#include "unwind/native/walk.h"

/* Appends the frames at one address, innermost first: any inlined functions, and then the function
 * that holds them. One with no name is called MODULE+OFFSET, by where it starts. */
void naming_append(struct frame_pool *pool, const struct native_frame *native, bool is_interpreter,
                   frame_list *out);
/* The symbol that holds one of the file's own addresses, or NULL. */
const char *naming_symbol(struct module *module, uint64_t address);
