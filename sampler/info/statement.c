#include "sampler/info/statement.h"

#include <ctype.h>
#include <fnmatch.h>

#include "proc/base/buffer.h"
#include "proc/base/style.h"
#include "proc/base/text.h"
#include "sampler/info/secret_signs.h"

enum { MOST_LINES = 12, READ_BYTES = 4000, KEPT_WIDTH = 240 };

struct reader {
    const char *at, *comment;
    bool is_python, is_r, is_fortran;
    struct buffer whole, blanked; /* the second with every string replaced */
    int depth, lines;
};

static void add(struct reader *reader, char c)
{
    bool is_space = isspace((unsigned char)c) || iscntrl((unsigned char)c);
    const char *so_far = buffer_text(&reader->whole);
    if (is_space && (!*so_far || strchr(" ([", so_far[reader->whole.length - 1])))
        return;
    if (is_space)
        c = ' ';
    buffer_add_char(&reader->whole, c);
    buffer_add_char(&reader->blanked, c);
}

static void take_string(struct reader *reader)
{
    const char *start = reader->at;
    size_t quotes = reader->is_python && start[1] == *start && start[2] == *start ? 3 : 1;
    bool may_span_lines = quotes == 3 || reader->is_r;
    const char *end = start + quotes;
    while (*end && strncmp(end, start, quotes) != 0 && (may_span_lines || *end != '\n'))
        end += *end == '\\' && end[1] && !reader->is_fortran ? 2 : 1;
    end += *end == *start ? quotes : 0;
    size_t kept = reader->blanked.length;
    for (const char *c = start; c < end && c < start + READ_BYTES; c++)
        add(reader, *c);
    buffer_truncate(&reader->blanked, kept);
    buffer_format(&reader->blanked, "%c%s%c", *start, REDACTED, *start);
    reader->at = end;
}

/* At the end of a line. */
static bool goes_on(struct reader *reader, bool is_continued)
{
    add(reader, ' ');
    return (is_continued || reader->depth > 0) && ++reader->lines < MOST_LINES;
}

static void read_statement(struct reader *reader)
{
    bool is_continued = false;
    while (*reader->at && reader->whole.length < READ_BYTES) {
        char c = *reader->at;
        if (c == '\n') {
            if (!goes_on(reader, is_continued))
                return;
            is_continued = false;
            reader->at++;
        } else if (text_after(reader->at, reader->comment)) {
            reader->at += strcspn(reader->at, "\n");
        } else if (*reader->comment == '/' && text_after(reader->at, "/*")) {
            const char *end = strstr(reader->at + 2, "*/");
            reader->at = end ? end + 2 : "";
        } else if (c == '"' || c == '\'') {
            take_string(reader);
        } else if (!reader->is_r && c == (reader->is_fortran ? '&' : '\\')) {
            is_continued = reader->whole.length > 0 &&
                           !(reader->is_fortran && reader->lines &&
                             reader->at[1 + strspn(reader->at + 1, " \t\r")] != '\n');
            reader->at++;
        } else {
            /* A brace opens a block in C, but a value in Python. */
            reader->depth += strchr(reader->is_python ? "([{" : "([", c) != NULL;
            reader->depth -= strchr(reader->is_python ? ")]}" : ")]", c) != NULL;
            add(reader, c);
            reader->at++;
        }
    }
}

static bool names_a_secret(const char *text)
{
    while (*text) {
        size_t length = 0;
        while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == '-')
            length++;
        if (length && secret_by_name(text, length))
            return true;
        text += length ? length : 1;
    }
    return false;
}

/* Calls that take a password with no name beside it. */
static bool signs_in(const char *text)
{
    return strcasestr(text, "login(") || strcasestr(text, "auth(") || strcasestr(text, "auth=") ||
           strcasestr(text, "authenticate(");
}

char *statement_at(const struct frame *frame, const char *text, const struct secrets *secrets)
{
    for (int line = 1; text && line < frame->line; line++) {
        text = strchr(text, '\n');
        text = text ? text + 1 : NULL;
    }
    if (!text || frame->line < 1)
        return NULL;
    const char *suffix = strrchr(frame->file, '.');
    struct reader reader = {.at = text,
                            .comment = "//",
                            .is_python =
                                frame->kind == FRAME_PYTHON || text_ends_with(frame->file, ".pyx"),
                            .is_r = frame->kind == FRAME_R,
                            .is_fortran = suffix && fnmatch(".f*", suffix, FNM_CASEFOLD) == 0};
    if (reader.is_python || reader.is_r)
        reader.comment = "#";
    else if (reader.is_fortran)
        reader.comment = "!";
    read_statement(&reader);
    const char *whole = buffer_text(&reader.whole);
    bool is_risky = names_a_secret(whole) || signs_in(whole);
    AUTO_FREE char *safe = redact_text(secrets, is_risky ? buffer_text(&reader.blanked) : whole);
    buffer_deinit(&reader.whole);
    buffer_deinit(&reader.blanked);
    const char *trimmed = text_trim(safe);
    if (!*trimmed)
        return NULL;
    struct buffer kept = {0};
    style_clip(&kept, trimmed, KEPT_WIDTH);
    return buffer_take(&kept);
}
