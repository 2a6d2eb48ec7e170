#include "sampler/info/python_class.h"

#include <ctype.h>

#include "proc/base/buffer.h"
#include "proc/base/text.h"

/* Python's own limit on indentation. */
enum { DEPTH_LIMIT = 100, NAME_LIMIT_BYTES = 200 };

struct definition {
    const char *name;
    size_t length, indent;
    bool is_class;
};

/* Returns what follows the literal that `at` opens. */
static const char *skip_string(const char *at, int *line)
{
    char quote = *at;
    size_t width = at[1] == quote && at[2] == quote ? 3 : 1;
    for (at += width; *at; at++) {
        if (*at == quote && (width == 1 || (at[1] == quote && at[2] == quote)))
            return at + width;
        if (*at == '\\' && at[1])
            at++;
        *line += *at == '\n';
    }
    return at;
}

/* Returns the start of the next line that is no continuation. */
static const char *skip_statement(const char *at, int *line)
{
    int brackets = 0;
    bool continues = false;
    while (*at) {
        if (*at == '"' || *at == '\'') {
            at = skip_string(at, line);
            continue;
        }
        if (*at == '#') {
            at += strcspn(at, "\n");
            continue;
        }
        char next = *at++;
        if (strchr("([{", next))
            brackets++;
        else if (strchr(")]}", next))
            brackets--;
        *line += next == '\n';
        if (next == '\n' && brackets <= 0 && !continues)
            break;
        continues = next == '\\' || (continues && next == '\r');
    }
    return at;
}

/* NULL unless `at` begins with the keyword. */
static const char *after_keyword(const char *at, const char *keyword)
{
    const char *rest = text_after(at, keyword);
    size_t spaces = rest ? strspn(rest, " \t") : 0;
    return spaces ? rest + spaces : NULL;
}

static bool read_definition(const char *at, struct definition *out)
{
    const char *class_name = after_keyword(at, "class"), *after_async = after_keyword(at, "async");
    out->is_class = class_name;
    out->name = class_name ? class_name : after_keyword(after_async ? after_async : at, "def");
    out->length = 0;
    for (const unsigned char *c = (const unsigned char *)out->name;
         c && (isalnum(*c) || *c == '_' || *c >= 0x80); c++)
        out->length++;
    return out->length;
}

/* The classes that hold a definition directly, and then its own name. */
static char *join_names(const struct definition *outer, size_t count, const char *function)
{
    size_t first = count;
    while (first > 0 && outer[first - 1].is_class)
        first--;
    AUTO_BUFFER struct buffer name = {0};
    for (size_t i = first; i < count && name.length < NAME_LIMIT_BYTES; i++)
        buffer_format(&name, "%.*s.", (int)outer[i].length, outer[i].name);
    if (!name.length || name.length >= NAME_LIMIT_BYTES)
        return NULL;
    return text_format("%s%s", buffer_text(&name), function);
}

char *python_method_name(const struct frame *frame, const char *text)
{
    struct definition outer[DEPTH_LIMIT];
    size_t depth = 0;
    int line = 1;
    const char *after_mark = text_after(text, "\xef\xbb\xbf");
    for (const char *at = after_mark ? after_mark : text; *at; at = skip_statement(at, &line)) {
        struct definition found = {.indent = strspn(at, " \t")};
        at += found.indent;
        /* A function's first line is that of its first decorator. */
        if (strchr("#@\r\n\f", *at))
            continue;
        while (depth && outer[depth - 1].indent >= found.indent)
            depth--;
        bool is_definition = read_definition(at, &found);
        if (line >= frame->first_line) {
            bool is_wanted = is_definition && found.length == strlen(frame->function) &&
                             text_after(found.name, frame->function);
            return is_wanted ? join_names(outer, depth, frame->function) : NULL;
        }
        if (is_definition && depth == DEPTH_LIMIT)
            return NULL;
        if (is_definition)
            outer[depth++] = found;
    }
    return NULL;
}
