#include "proc/base/text.h"

#include <ctype.h>

#include "proc/base/buffer.h"

char *text_slice(const char *text, size_t length)
{
    return memcpy(allocate(length + 1, 1), text, length);
}

char *text_copy(const char *text)
{
    return text_slice(text, strlen(text));
}

char *text_format(const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);
    return buffer_take(&text);
}

void text_replace(char **owned, const char *text)
{
    char *copy = text_copy(text);
    free(*owned);
    *owned = copy;
}

void text_split(const char *text, char separator, text_array *pieces)
{
    for (;;) {
        const char *end = strchrnul(text, separator);
        *array_push(pieces) = text_slice(text, (size_t)(end - text));
        if (!*end)
            return;
        text = end + 1;
    }
}

void text_split_list(const char *text, text_array *pieces)
{
    struct buffer piece = {0};
    for (; *text; text++) {
        if (*text == ',') {
            *array_push(pieces) = buffer_take(&piece);
            continue;
        }
        if (text_after(text, "\\\\"))
            buffer_add_char(&piece, *text++);
        else if (text_after(text, "\\,"))
            text++;
        buffer_add_char(&piece, *text);
    }
    *array_push(pieces) = buffer_take(&piece);
}

char *text_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text;
}

const char *text_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && text_equal(text + length - suffix_length, suffix);
}

bool text_in_list(const char *word, const char *list)
{
    size_t length = strlen(word);
    while (*list) {
        size_t entry = strcspn(list, " ");
        if (entry == length && strncmp(list, word, length) == 0)
            return true;
        list += entry + (list[entry] == ' ');
    }
    return false;
}

int text_index(const char *word, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (words[i] && text_equal(word, words[i]))
            return (int)i;
    return -1;
}

const char *text_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
