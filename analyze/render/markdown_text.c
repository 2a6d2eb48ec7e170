#include "analyze/render/markdown_text.h"

#include <ctype.h>

#include "proc/base/escape.h"
#include "proc/base/text.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
/* None of these can end a span of code or a table's cell. */
#define ADDRESS_CHARACTERS LETTERS DIGITS "@#:/._-+%=?&~"

/* As in :smile:, but not 09:30:00 or a::b::c. */
static bool has_emoji(const char *word)
{
    for (const char *colon = word; (colon = strchr(colon, ':')); colon++) {
        size_t length = strspn(colon + 1, LETTERS DIGITS "_+-");
        bool starts_word =
            colon == word || (!isalnum((unsigned char)colon[-1]) && colon[-1] != ':');
        if (starts_word && length && colon[1 + length] == ':')
            return true;
    }
    return false;
}

/* Trackers look for these after they have undone any backslashes. */
static bool becomes_link(const char *word)
{
    for (const char *c = word; *c; c++)
        if ((*c == '@' && isalnum((unsigned char)c[1])) ||
            (*c == '#' && isdigit((unsigned char)c[1])))
            return true;
    return strstr(word, "://") || strcasestr(word, "www.") || has_emoji(word);
}

void markdown_add_text(struct buffer *out, const char *text)
{
    while (*text) {
        size_t length = strspn(text, ADDRESS_CHARACTERS);
        AUTO_FREE char *piece =
            text_slice(text, length ? length : strcspn(text, ADDRESS_CHARACTERS));
        if (length && becomes_link(piece))
            buffer_format(out, "`%s`", piece);
        else
            escape_markdown(out, piece);
        text += strlen(piece);
    }
}

void markdown_add_paragraph(struct buffer *out, const char *text)
{
    text += strspn(text, " ");
    size_t digits = strspn(text, DIGITS);
    char mark = text[digits];
    bool is_numbered = digits && (mark == '.' || mark == ')') && strchr(" ", text[digits + 1]);
    if (is_numbered || (!digits && (mark == '-' || mark == '+'))) {
        buffer_format(out, "%.*s\\%c", (int)digits, text, mark);
        text += digits + 1;
    }
    markdown_add_text(out, text);
}

/* The fence is longer than any run of backticks within. */
static void add_code(struct buffer *out, const char *code)
{
    AUTO_BUFFER struct buffer fence = {0};
    do
        buffer_add_char(&fence, '`');
    while (strstr(code, fence.data));
    const char *space = fence.length > 1 ? " " : "";
    buffer_format(out, "%s%s", fence.data, space);
    escape_terminal(out, code);
    buffer_format(out, "%s%s", space, fence.data);
}

/* A quotation is not empty, and ends before punctuation or a space. */
static const char *end_of_quotation(const char *start)
{
    for (const char *c = start; *c; c++)
        if (c > start && *c == '`' && strchr(",.; ", c[1]))
            return c;
    return NULL;
}

void markdown_add_quoting(struct buffer *out, const char *text)
{
    for (const char *opening; (opening = strstr(text, " `"));) {
        const char *start = opening + strlen(" `"), *end = end_of_quotation(start);
        if (!end)
            break;
        AUTO_FREE char *before = text_slice(text, (size_t)(opening - text));
        AUTO_FREE char *code = text_slice(start, (size_t)(end - start));
        markdown_add_text(out, before);
        buffer_add_char(out, ' ');
        add_code(out, code);
        text = end + 1;
        /* So that what follows cannot lengthen the fence. */
        if (*text && *text != ' ')
            buffer_add_char(out, *text++);
    }
    markdown_add_text(out, text);
}
