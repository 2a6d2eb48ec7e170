/* What the records of a jitdump say about each function. */
#pragma once

#include "proc/base/buffer.h"
#include "unwind/generated/code_table.h"

struct dump_record {
    uint32_t kind, bytes;
    uint64_t time_ns;
};

/* Zeroed, it is ready for use. */
struct dump_contents {
    struct code_index index;
    struct buffer lines, rules; /* records about the function that comes next */
};

/* `body` follows the record's head. False if it is damaged. */
bool dump_add_record(struct dump_contents *contents, uint32_t kind, struct cursor body,
                     double known_s);
void dump_contents_clear(struct dump_contents *contents);
/* These two are for a function of that index. */
bool dump_find_rules(const struct indexed_function *function, struct loose_rules *out);
NEVER_NULL const struct frame *dump_frame(const struct indexed_function *function, uint64_t address,
                                          struct frame_pool *pool);
