#include "proc/base/buffer.h"

#include <stdio.h>
#include <string.h>

char *buffer_reserve(struct buffer *buffer, size_t extra)
{
    size_t wanted = buffer->length + extra + 1;
    if (wanted > buffer->capacity || !buffer->data) {
        buffer->capacity = wanted > 2 * buffer->capacity ? wanted + 32 : 2 * buffer->capacity;
        buffer->data = reallocate(buffer->data, buffer->capacity, 1);
        buffer->data[buffer->length] = '\0';
    }
    return buffer->data + buffer->length;
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t length)
{
    char *end = buffer_reserve(buffer, length);
    if (length)
        memcpy(end, bytes, length);
    end[length] = '\0';
    buffer->length += length;
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void buffer_add_char(struct buffer *buffer, char character)
{
    buffer_append(buffer, &character, 1);
}

void buffer_vformat(struct buffer *buffer, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    size_t room = 64;
    int length = vsnprintf(buffer_reserve(buffer, room), room + 1, format, arguments);
    if (length > (int)room)
        vsnprintf(buffer_reserve(buffer, (size_t)length), (size_t)length + 1, format, again);
    va_end(again);
    buffer_truncate(buffer, buffer->length + (length > 0 ? (size_t)length : 0));
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(buffer, format, arguments);
    va_end(arguments);
}

void buffer_truncate(struct buffer *buffer, size_t length)
{
    buffer->length = length;
    if (buffer->data)
        buffer->data[length] = '\0';
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

char *buffer_take(struct buffer *buffer)
{
    buffer_reserve(buffer, 0);
    char *text = buffer->data;
    *buffer = (struct buffer){0};
    return text;
}

void buffer_deinit(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

void buffer_add_varint(struct buffer *out, uint64_t value)
{
    enum { LONGEST_BYTES = 10 };
    char *end = buffer_reserve(out, LONGEST_BYTES);
    for (; value >= 0x80; value >>= 7)
        *end++ = (char)(value | 0x80);
    *end++ = (char)value;
    *end = '\0';
    out->length = (size_t)(end - out->data);
}
