/* Memory by function, line, module or whole stack. What a library allocates belongs to the nearest
 * frame of the user's own code, and never to an allocator's wrapper. */
#pragma once

#include "analyze/model/holdings.h"

enum holder_key { HOLDER_FUNCTION, HOLDER_LINE, HOLDER_MODULE, HOLDER_STACK, HOLDER_KEYS };
extern const char *const holder_key_names[HOLDER_KEYS];

/* Its frames belong to the holdings. */
struct holder {
    uint64_t key;
    const struct frame *frame;
    enum heap_kind kind;
    struct held held;
    double total_bytes; /* with what the code that it calls holds */
    /* Of its largest stack: the library function that `frame` called, or NULL. */
    const struct frame *call;
    long stack;
    double stack_bytes;
};

struct holders {
    const struct holdings *holdings;
    enum holder_key key;
    ARRAY(struct holder) rows;
    struct map positions; /* a key to its row, plus one */
    struct stack_holder *of_stack;
};

/* With no rows yet. */
void holders_init(const struct holdings *holdings, enum holder_key key, struct holders *out);
/* The position of a stack's holder, which is added if it is new. */
size_t holders_find(struct holders *holders, long stack);
/* Lets the holder take after this stack, if it is its largest so far. */
void holders_note_size(struct holders *holders, long stack, double bytes);
/* Largest first, and then the callers that hold nothing themselves. Nothing more can be found. */
void holders_at_peak(const struct holdings *holdings, enum holder_key key, struct holders *out);
void holders_deinit(struct holders *holders);
#define AUTO_HOLDERS __attribute__((cleanup(holders_deinit)))

/* Replaces `out` by a stack's frames without the allocator's, innermost first. */
void holder_path(const struct profile *profile, long stack, frame_path *out);
/* What to call the library function beneath it, or NULL. Allocated. */
char *holder_call_name(const struct holder *holder, enum holder_key key);
/* Its place in words, with the line's text if that is known. Allocated. */
char *holder_describe(const struct holder *holder);
