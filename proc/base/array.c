#include "proc/base/array.h"

void *array_grow(void *items, size_t count, size_t *capacity, size_t wanted, size_t size)
{
    if (wanted > *capacity || !items) {
        size_t larger = wanted > 2 * *capacity ? wanted : 2 * *capacity;
        items = reallocate(items, larger, size);
        *capacity = larger;
    }
    memset((char *)items + count * size, 0, (wanted - count) * size);
    return items;
}

void text_array_free(text_array *texts)
{
    array_each (text, texts)
        free(*text);
    array_free(texts);
}
