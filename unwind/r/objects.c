#include "unwind/r/objects.h"

#include <errno.h>
#include <string.h>

enum { ALTERNATIVE_FORM = 1 << 7, ATTRIBUTE_LIMIT = 32, BUCKET_BATCH = 64 };

size_t r_fetch(struct r_heap *heap, uint64_t address, void *out, size_t length)
{
    if (!address || !heap->reads_left)
        return 0;
    heap->reads_left--;
    ssize_t count = heap->memory.read(heap->memory.context, &(struct iovec){out, length},
                                      &(struct iovec){(void *)address, length}, 1);
    heap->refused |= count == -EPERM || count == -ENOSYS || count == -EACCES;
    return count > 0 ? (size_t)count : 0;
}

uint64_t r_word(struct r_heap *heap, uint64_t address)
{
    uint64_t word;
    return r_fetch(heap, address, &word, sizeof word) == sizeof word ? word : 0;
}

struct r_node r_read_node(struct r_heap *heap, uint64_t address)
{
    struct r_node node = {0};
    if (address == heap->constants[R_NIL] ||
        r_fetch(heap, address, &node, sizeof node) < R_VECTOR_HEADER_BYTES)
        return (struct r_node){0};
    return node;
}

bool r_next_cell(struct r_heap *heap, uint64_t *cell, struct r_node *out)
{
    *out = r_read_node(heap, *cell);
    *cell = out->pair.next;
    return r_type_of(out) == R_PAIR || r_type_of(out) == R_CALL;
}

/* A vector in an alternative form, such as 1:n, does not hold its items. */
static uint64_t length_of(const struct r_node *node, enum r_type type)
{
    return r_type_of(node) == type && !(node->header & ALTERNATIVE_FORM) ? node->vector.length : 0;
}

bool r_items(struct r_heap *heap, uint64_t vector, enum r_type type, size_t first, size_t count,
             void *out)
{
    struct r_node node = r_read_node(heap, vector);
    size_t length = length_of(&node, type);
    size_t item_bytes = type == R_INTEGERS ? sizeof(int32_t) : sizeof(uint64_t);
    return first < length && count <= length - first &&
           r_fetch(heap, vector + R_VECTOR_HEADER_BYTES + first * item_bytes, out,
                   count * item_bytes) == count * item_bytes;
}

bool r_append(struct r_heap *heap, uint64_t object, char *out, size_t size)
{
    struct r_node node = r_read_node(heap, object);
    if (r_type_of(&node) == R_SYMBOL || length_of(&node, R_STRINGS)) {
        object = r_type_of(&node) == R_SYMBOL ? node.symbol.name
                                              : r_word(heap, object + R_VECTOR_HEADER_BYTES);
        node = r_read_node(heap, object);
    }
    size_t used = r_text_length(out), length = length_of(&node, R_CHARACTERS);
    length = length < size - used - 1 ? length : size - used - 1;
    bool is_read =
        length && r_fetch(heap, object + R_VECTOR_HEADER_BYTES, out + used, length) == length;
    out[is_read ? used + length : used] = '\0';
    return is_read;
}

bool r_is_named(struct r_heap *heap, uint64_t symbol, const char *name)
{
    char text[R_NAME_BYTES] = "";
    return r_append(heap, symbol, text, sizeof text) && r_text_equal(text, name);
}

uint64_t r_attribute(struct r_heap *heap, const struct r_node *node, const char *name)
{
    uint64_t next = node->attributes;
    struct r_node cell;
    for (int i = 0; i < ATTRIBUTE_LIMIT && r_next_cell(heap, &next, &cell); i++)
        if (r_is_named(heap, cell.pair.tag, name))
            return cell.pair.value;
    return 0;
}

typedef bool binding_visitor(struct r_heap *heap, const struct r_node *cell, void *context);

static bool find_in_chain(struct r_heap *heap, uint64_t next, binding_visitor *visit, void *context)
{
    for (struct r_node cell; r_next_cell(heap, &next, &cell);)
        if (visit(heap, &cell, context))
            return true;
    return false;
}

bool r_find_binding(struct r_heap *heap, uint64_t environment, binding_visitor *visit,
                    void *context)
{
    struct r_node node = r_read_node(heap, environment);
    if (r_type_of(&node) != R_ENVIRONMENT)
        return false;
    struct r_node table = r_read_node(heap, node.environment.table);
    size_t length = length_of(&table, R_LIST);
    for (size_t first = 0; first < length; first += BUCKET_BATCH) {
        uint64_t buckets[BUCKET_BATCH] = {0};
        size_t count = length - first < BUCKET_BATCH ? length - first : BUCKET_BATCH;
        if (!r_items(heap, node.environment.table, R_LIST, first, count, buckets))
            return false;
        for (size_t i = 0; i < count; i++)
            if (find_in_chain(heap, buckets[i], visit, context))
                return true;
    }
    return find_in_chain(heap, node.environment.bindings, visit, context);
}

size_t r_text_length(const char *text)
{
    /* Without `volatile`, the compiler would make a call to strlen of this. */
    const volatile char *end = text;
    while (*end)
        end++;
    return (size_t)(end - text);
}

bool r_text_equal(const char *left, const char *right)
{
    while (*left && *left == *right) {
        left++;
        right++;
    }
    return *left == *right;
}

void r_text_append(char *out, size_t size, const char *text)
{
    size_t used = r_text_length(out), length = r_text_length(text);
    length = length < size - used - 1 ? length : size - used - 1;
    memcpy(out + used, text, length);
    out[used + length] = '\0';
}
