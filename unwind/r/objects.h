/* Reads R's objects, as its manual "R Internals" describes them from 3.5 on. What cannot be read,
 * or is not of the type that is asked for, comes back as 0, false or empty. */
#pragma once

#include <stdbool.h>

#include "unwind/r/layout.h"
#include "unwind/runtime_stack.h"

enum r_type {
    R_NOTHING,
    R_SYMBOL,
    R_PAIR,
    R_CLOSURE,
    R_ENVIRONMENT,
    R_PROMISE,
    R_CALL,
    R_CHARACTERS = 9,
    R_INTEGERS = 13,
    R_STRINGS = 16,
    R_LIST = 19,
    R_BYTECODE = 21,
};

/* The start of any object. A vector's items follow its `capacity`. */
struct r_node {
    uint64_t header, attributes, collector_links[2];
    union {
        struct {
            uint64_t value, next, tag;
        } pair; /* or a call */
        struct {
            uint64_t name;
        } symbol;
        struct {
            uint64_t formals, body, environment;
        } closure;
        struct {
            uint64_t bindings, enclosure, table;
        } environment;
        struct {
            uint64_t value;
        } promise;
        struct {
            uint64_t code, constants;
        } bytecode;
        struct {
            uint64_t length, capacity;
        } vector;
    };
};

enum { R_VECTOR_HEADER_BYTES = 48, R_NAME_BYTES = 80, R_FILE_BYTES = 256 };

/* One process's objects. */
struct r_heap {
    struct runtime_memory memory;
    uint64_t constants[R_CONSTANT_COUNT];
    size_t reads_left; /* once they are used up, nothing more can be read */
    bool refused;
};

static inline enum r_type r_type_of(const struct r_node *node)
{
    return node->header & 31;
}

static inline bool r_is_s4(const struct r_node *node)
{
    return node->header & 1 << 12;
}

/* Returns how much was read. */
size_t r_fetch(struct r_heap *heap, uint64_t address, void *out, size_t length);
uint64_t r_word(struct r_heap *heap, uint64_t address);
/* Of any type. */
struct r_node r_read_node(struct r_heap *heap, uint64_t address);
/* Reads the cell of a list at `*cell`, and moves that on. False at the end. */
bool r_next_cell(struct r_heap *heap, uint64_t *cell, struct r_node *out);
/* Copies `count` items, from `first` on, if the vector has them. */
bool r_items(struct r_heap *heap, uint64_t vector, enum r_type type, size_t first, size_t count,
             void *out);
/* Appends the text of a symbol, or of a string or the first of a vector of them. False, with `out`
 * unchanged, if there is none; if it does not fit, it is cut. */
bool r_append(struct r_heap *heap, uint64_t object, char *out, size_t size);
bool r_is_named(struct r_heap *heap, uint64_t symbol, const char *name);
uint64_t r_attribute(struct r_heap *heap, const struct r_node *node, const char *name);

/* Calls `visit` with the cell of each of an environment's variables until it returns true. */
bool r_find_binding(struct r_heap *heap, uint64_t environment,
                    bool (*visit)(struct r_heap *heap, const struct r_node *cell, void *context),
                    void *context);

/* A sanitizer in the job stands in front of libc's string functions, so the handler avoids them. */
size_t r_text_length(const char *text);
bool r_text_equal(const char *left, const char *right);
void r_text_append(char *out, size_t size, const char *text);
