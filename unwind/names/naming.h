/* Names for addresses, from a module's symbols and debug information. */
#pragma once

#include "unwind/frames.h"
#include "unwind/names/loader.h"
#include "unwind/native/address_space.h"

struct namer {
    struct frame_pool *pool;
    struct module_cache *module_cache;
    struct loader loader;
    const char *overdue; /* the last module whose names were not waited for, or NULL */
    const char *failed;  /* the last whose loading met a fault, or NULL */
};

/* Appends the frames at one address, innermost first: any inlined functions, and then the function
 * that holds them. One with no name is called MODULE+OFFSET, by where it starts. While the module's
 * names are loading, it appends one stand-in instead. */
void naming_append(struct namer *namer, const struct native_frame *native, bool is_interpreter,
                   frame_list *out);
static inline bool naming_is_stand_in(const struct frame *frame)
{
    return !frame->function;
}
/* As naming_append, for the address that a stand-in stands for. */
void naming_append_again(struct namer *namer, const struct frame *stand_in, frame_list *out);
/* The symbol that holds one of the file's own addresses, or NULL. */
const char *naming_symbol(struct namer *namer, struct module *module, uint64_t address);

/* After a fault in naming, the module's debug information is left alone; after a second, its
 * symbols are too. */
void naming_blame(struct module *module);
/* Whether the module is being loaded, or has frames that wait for that. */
bool naming_is_busy(const struct module *module);
/* Names the module's stand-ins for good, and frees its tables. It must not be busy. Returns false
 * if libdw has met a fault in it, and cannot be trusted to free its own. */
bool naming_close(struct namer *namer, struct module *module);
