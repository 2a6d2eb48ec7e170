#include "proc/base/escape.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Returns the length of the sequence at `text`, or 0 if it is not valid UTF-8. */
static size_t decode(const char *text, uint32_t *code_point)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *code_point = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return 0;
    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t value = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3f);
    }
    if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value < 0xe000))
        return 0;
    *code_point = value;
    return length;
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

/* Independent of the locale, which on clusters is often plain C. */
static size_t columns(uint32_t c)
{
    if ((c >= 0x300 && c < 0x370) || (c >= 0x200b && c <= 0x200f) || (c >= 0xfe00 && c < 0xfe10))
        return 0;
    bool wide = (c >= 0x1100 && c < 0x1160) || (c >= 0x2e80 && c < 0xa4d0) ||
                (c >= 0xac00 && c < 0xd7a4) || (c >= 0xf900 && c < 0xfb00) ||
                (c >= 0xff00 && c <= 0xff60) || (c >= 0x1f300 && c < 0x1fb00) || c >= 0x20000;
    return wide ? 2 : 1;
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
