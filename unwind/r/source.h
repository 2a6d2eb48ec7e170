/* Finds files and lines, for code that R parsed with keep.source=TRUE. R's record of a place in the
 * source is a *srcref*. */
#pragma once

#include "unwind/r/objects.h"

struct r_span {
    uint64_t file; /* R's object for it; 0 if the place is unknown */
    int32_t first_line, last_line;
};

/* Where one frame's code is at. */
struct r_place {
    uint64_t srcref;   /* if it is being evaluated as it was parsed */
    uint64_t bytecode; /* otherwise, with the offset of the instruction */
    uint64_t offset;
};

struct r_span r_span_of(struct r_heap *heap, uint64_t srcref);
struct r_span r_span_at(struct r_heap *heap, struct r_place place);
/* Leaves `out` empty if the code came from no file. */
void r_file_name(struct r_heap *heap, uint64_t file, char out[R_FILE_BYTES]);
/* `counter` is the address of the variable that points to the instruction. */
struct r_place r_bytecode_place(struct r_heap *heap, uint64_t bytecode, uint64_t counter);
/* The address of the engine's variable for the bytecode that is running, if that is `bytecode`; or
 * 0. The next word is the address of its counter. */
uint64_t r_find_engine(struct r_heap *heap, uint64_t near, uint64_t bytecode);
