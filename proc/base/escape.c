#include "proc/base/escape.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <utf8proc.h>

/* Returns the length of the sequence at `text`. If it is not valid UTF-8, that is 0 and the code
 * point is its first byte. */
static size_t decode(const char *text, uint32_t *code_point)
{
    utf8proc_int32_t value;
    utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &value);
    *code_point = length > 0 ? (uint32_t)value : (unsigned char)*text;
    return length > 0 ? (size_t)length : 0;
}

static bool is_control(uint32_t c)
{
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069) || c == 0xfffe || c == 0xffff;
}

static void escape(struct buffer *out, const char *text, bool controls)
{
    const char *plain = text;
    while (*text) {
        uint32_t c;
        size_t length = decode(text, &c);
        if (length && !(controls && is_control(c))) {
            text += length;
            continue;
        }
        buffer_append(out, plain, (size_t)(text - plain));
        if (c == '\n' || c == '\t')
            buffer_add_text(out, c == '\n' ? "\\n" : "\\t");
        else
            buffer_format(out, length > 1 ? "\\u%04x" : "\\x%02x", c);
        text += length ? length : 1;
        plain = text;
    }
    buffer_append(out, plain, (size_t)(text - plain));
}

void escape_utf8(struct buffer *out, const char *text)
{
    escape(out, text, false);
}

void escape_terminal(struct buffer *out, const char *text)
{
    escape(out, text, true);
}

/* Terminal-safe text in which each of the `special` characters is written through `format`. */
static void escape_special(struct buffer *out, const char *text, const char *special,
                           const char *format)
{
    AUTO_BUFFER struct buffer safe = {0};
    escape_terminal(&safe, text);
    for (const char *c = buffer_text(&safe); *c; c++) {
        if (strchr(special, *c))
            buffer_format(out, format, *c);
        else
            buffer_add_char(out, *c);
    }
}

void escape_markup(struct buffer *out, const char *text)
{
    escape_special(out, text, "<>&\"'", "&#%d;");
}

void escape_markdown(struct buffer *out, const char *text)
{
    escape_special(out, text, "\\`*_[]<>|&~$#!", "\\%c");
}

void escape_csv(struct buffer *out, const char *text)
{
    const char *quote = strpbrk(text, ",;\"") ? "\"" : "";
    buffer_add_text(out, quote);
    char first = text[strspn(text, " ")];
    if (first && strchr("=+-@", first))
        buffer_add_char(out, '\'');
    escape_special(out, text, "\"", "\"%c");
    buffer_add_text(out, quote);
}

void escape_shell(struct buffer *out, const char *text)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";
    const char *quote = *text && !text[strspn(text, plain)] ? "" : "'";
    buffer_add_text(out, quote);
    escape_special(out, text, "'", "'\\%c'");
    buffer_add_text(out, quote);
}

/* Unlike wcwidth, independent of the locale, which on clusters is often plain C. ASCII leaves the
 * library's tables unread, so they are never paged in. */
static size_t columns(uint32_t c)
{
    return c < 0x80 ? 1 : (size_t)utf8proc_charwidth((utf8proc_int32_t)c);
}

static size_t measure(const char *text, size_t limit, size_t *width)
{
    size_t offset = 0;
    for (*width = 0; text[offset];) {
        uint32_t c;
        size_t length = decode(text + offset, &c);
        if (*width + columns(c) > limit)
            break;
        *width += columns(c);
        offset += length ? length : 1;
    }
    return offset;
}

size_t utf8_width(const char *text)
{
    size_t width;
    measure(text, SIZE_MAX, &width);
    return width;
}

size_t utf8_fit(const char *text, size_t width)
{
    size_t used;
    return measure(text, width, &used);
}
