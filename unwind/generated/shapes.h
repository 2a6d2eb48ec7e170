/* Works out from a function's instructions what unwinding rules would have said. Compilers that
 * run inside a program leave those out wherever no exception can pass. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SHAPED_FUNCTION_LIMIT_BYTES = 1 << 20, DEPTH_UNKNOWN = -1 };

/* A frame ends where its caller's stack pointer will be. All is in bytes below that end. */
struct frame_shape {
    int32_t depth;            /* of the stack pointer */
    int32_t frame_pointer_at; /* where the caller's is kept, or 0 while it is in its register */
    int32_t return_at;        /* the same for the return address */
    bool has_record;          /* the frame pointer points to where the caller's is kept */
};

struct frame_shapes;

/* One block, to be freed. */
struct frame_shapes *shapes_of_function(const unsigned char *code, size_t length);
/* At the instruction that holds a byte of the function. Its depth may be unknown. */
struct frame_shape shapes_at(const struct frame_shapes *shapes, uint64_t offset);
/* For code whose start is not known: the shape here, if the next instructions run straight to a
 * return, or to the making of a frame record. */
bool shape_by_looking_ahead(const unsigned char *code, size_t length, struct frame_shape *out);
