#include "proc/base/style.h"

#include <ctype.h>
#include <unistd.h>

#include "proc/base/escape.h"
#include "proc/base/text.h"

struct style style_for(FILE *stream)
{
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    if (!isatty(fileno(stream)) || (no_colour && *no_colour) ||
        (terminal && text_equal(terminal, "dumb")))
        return (struct style){"", "", "", "", ""};
    return (struct style){"\033[1m", "\033[2m", "\033[36m", "\033[33m", "\033[0m"};
}

void style_clip(struct buffer *out, const char *text, size_t width)
{
    AUTO_BUFFER struct buffer escaped = {0};
    escape_terminal(&escaped, text);
    const char *safe = buffer_text(&escaped);
    size_t whole = utf8_width(safe);
    if (whole <= width || width < 2) {
        buffer_append(out, safe, utf8_fit(safe, width));
        return;
    }
    /* A path says most at its end. */
    bool is_path = *safe == '/' && !strchr(safe, ' ');
    size_t tail = is_path ? (width - 1) * 3 / 4 : (width - 1) / 3;
    buffer_append(out, safe, utf8_fit(safe, width - 1 - tail));
    buffer_add_text(out, "…");
    const char *end = safe + utf8_fit(safe, whole - tail);
    buffer_add_text(out, utf8_width(end) > tail ? safe + utf8_fit(safe, whole - tail + 1) : end);
}

/* A number stays with its unit. */
static bool may_break(const char *text, size_t at)
{
    return text[at] == ' ' && !isdigit((unsigned char)text[at - 1]);
}

void style_wrap(struct buffer *out, const char *text, size_t indent)
{
    AUTO_BUFFER struct buffer escaped = {0};
    escape_terminal(&escaped, text);
    for (const char *rest = buffer_text(&escaped);;) {
        size_t length = utf8_fit(rest, TEXT_COLUMNS - indent);
        while (length && rest[length] && !may_break(rest, length))
            length--;
        if (!length)
            length = strcspn(rest, " ");
        buffer_append(out, rest, length);
        buffer_add_char(out, '\n');
        rest += length + strspn(rest + length, " ");
        if (!*rest)
            return;
        buffer_format(out, "%*s", (int)indent, "");
    }
}

void style_field(struct buffer *out, const struct style *style, const char *label, const char *text)
{
    const char *colour = text_equal(label, "Warning") ? style->warning : style->accent;
    buffer_format(out, "  %s%-8s%s ", colour, label, style->reset);
    style_wrap(out, text, 11);
}
