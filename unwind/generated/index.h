/* Generated functions by address. A new one replaces all that it overlaps, and is not given for a
 * time at which one of those may still have been there. Zeroed, an index is empty. */
#pragma once

#include "proc/base/map.h"

enum {
    INDEX_FUNCTION_LIMIT_BYTES = 16 << 20,
    INDEX_NAME_LIMIT_BYTES = 1024, /* longer ones are cut */
    INDEX_LIMIT_MIB = 128,         /* of our own memory */
};

struct indexed_function {
    uint64_t start, end;
    double since_s; /* on clock_now */
    void *details;  /* the reader's own: one block, which is freed with the function; or NULL */
    size_t details_bytes;
    struct frame_shapes *shapes; /* one block too, which step.c makes when it is first needed */
    char name[];
};

struct code_index {
    struct map pages;
    size_t bytes;
    double cleared_s;
};

/* `known_s` is a time by which the function was there. NULL if the range makes no sense. */
struct indexed_function *code_index_add(struct code_index *index, uint64_t start, uint64_t bytes,
                                        const char *name, double known_s);
/* Copies the block. */
void code_index_attach(struct code_index *index, struct indexed_function *function,
                       const void *details, size_t bytes);
void code_index_remove(struct code_index *index, struct indexed_function *function, double known_s);
/* If no such function is known, what was at the new place is only removed. */
void code_index_move(struct code_index *index, uint64_t old_start, uint64_t start, uint64_t bytes,
                     double known_s);
struct indexed_function *code_index_find(const struct code_index *index, uint64_t address,
                                         double time_s);
static inline bool code_index_is_full(const struct code_index *index)
{
    return index->bytes > (size_t)INDEX_LIMIT_MIB << 20;
}
/* Frees it all. It may be used again, for times from `known_s` on. */
void code_index_clear(struct code_index *index, double known_s);
