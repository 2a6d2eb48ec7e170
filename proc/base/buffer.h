/* Growable bytes, always followed by a NUL so that they serve as text. Zeroed means empty. */
#pragma once

#include "proc/base/allocate.h"
#include <stdint.h>

struct buffer {
    char *data;
    size_t length, capacity;
};

/* Returns the end of the contents, with room for `extra` bytes and a NUL there. */
NEVER_NULL char *buffer_reserve(struct buffer *buffer, size_t extra);
void buffer_append(struct buffer *buffer, const void *bytes, size_t length);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_add_char(struct buffer *buffer, char character);
PRINTF(2) void buffer_format(struct buffer *buffer, const char *format, ...);
void buffer_vformat(struct buffer *buffer, const char *format, va_list arguments);
/* Unsigned LEB128. */
void buffer_add_varint(struct buffer *out, uint64_t value);
void buffer_truncate(struct buffer *buffer, size_t length);
NEVER_NULL const char *buffer_text(const struct buffer *buffer);
/* Hands the contents to the caller and leaves the buffer empty. */
NEVER_NULL char *buffer_take(struct buffer *buffer);
void buffer_deinit(struct buffer *buffer);

#define AUTO_BUFFER __attribute__((cleanup(buffer_deinit)))
