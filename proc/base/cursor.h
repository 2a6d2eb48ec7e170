/* Bounds-checked reading of foreign bytes. A read past the end yields zeros and sets `failed`, so
 * a parser may check once, at its end. Safe in a signal handler. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const unsigned char *at;
    size_t left;
    bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t length)
{
    return (struct cursor){bytes, length, false};
}

/* The next `length` bytes, or NULL. */
static inline const void *cursor_take(struct cursor *cursor, size_t length)
{
    if (cursor->failed || length > cursor->left) {
        cursor->failed = true;
        cursor->left = 0;
        return NULL;
    }
    cursor->at += length;
    cursor->left -= length;
    return cursor->at - length;
}

static inline bool cursor_read(struct cursor *cursor, void *out, size_t length)
{
    const void *bytes = cursor_take(cursor, length);
    if (bytes)
        memcpy(out, bytes, length);
    else
        memset(out, 0, length);
    return bytes;
}

static inline unsigned cursor_byte(struct cursor *cursor)
{
    const unsigned char *byte = cursor_take(cursor, 1);
    return byte ? *byte : 0;
}

/* Unsigned LEB128. */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        unsigned byte = cursor_byte(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return value;
    }
    cursor->failed = true;
    return 0;
}

/* A NUL-terminated text; empty on failure. */
static inline const char *cursor_text(struct cursor *cursor)
{
    size_t length = cursor->left ? strnlen((const char *)cursor->at, cursor->left) : 0;
    const char *text = cursor_take(cursor, length + 1);
    return text ? text : "";
}
