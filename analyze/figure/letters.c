#include "analyze/figure/letters.h"

#include <ctype.h>
#include <math.h>

#include "analyze/figure/look.h"
#include "proc/base/escape.h"
#include "proc/base/style.h"
#include "proc/base/text.h"

static size_t letter_length(const char *text)
{
    size_t length = 1;
    while ((text[length] & 0xc0) == 0x80)
        length++;
    return length;
}

static double letter_ems(const char *text)
{
    if (*text & 0x80) {
        AUTO_FREE char *letter = text_slice(text, letter_length(text));
        return fmin(0.75 * (double)utf8_width(letter), 1.05);
    }
    if (strchr(" ijlI.,:;'|/", *text))
        return 0.33;
    if (strchr("ftr-()[]!", *text))
        return 0.41;
    if (strchr("mMW%@", *text))
        return 1;
    if (strchr("w=+<>#&~^", *text))
        return 0.84;
    return isupper((unsigned char)*text) ? 0.76 : 0.64;
}

static double em_of(const char *classes)
{
    struct look look = look_of(classes);
    return look.font_size * (look.bold ? 1.14 : 1);
}

double letters_width(const char *text, const char *classes)
{
    AUTO_BUFFER struct buffer shown = {0};
    escape_terminal(&shown, text);
    double ems = 0;
    for (const char *letter = buffer_text(&shown); *letter; letter += letter_length(letter))
        ems += letter_ems(letter);
    return ceil(ems * em_of(classes));
}

char *letters_clip(const char *text, const char *classes, double room)
{
    enum { FEWEST_COLUMNS = 3 };
    struct buffer shown = {0};
    escape_terminal(&shown, text);
    size_t columns = utf8_width(buffer_text(&shown));
    double width = letters_width(text, classes);
    while (width > room && columns > FEWEST_COLUMNS) {
        columns = (size_t)fmax(FEWEST_COLUMNS, floor((double)columns * room / width));
        buffer_truncate(&shown, 0);
        style_clip(&shown, text, columns);
        width = letters_width(buffer_text(&shown), classes);
    }
    return buffer_take(&shown);
}

static size_t line_length(const char *text, double room_ems)
{
    size_t length = 0, after_space = 0, after_separator = 0;
    for (; text[length]; length += letter_length(text + length)) {
        room_ems -= letter_ems(text + length);
        if (text[length] == ' ')
            after_space = length + 1;
        else if (room_ems < 0 && length > 0)
            break;
        else if (strchr("/_-,", text[length]))
            after_separator = length + 1;
    }
    if (!text[length])
        return length;
    if (after_space)
        return after_space;
    return after_separator ? after_separator : length;
}

void letters_wrap(const char *text, const char *classes, double room, text_array *lines)
{
    AUTO_BUFFER struct buffer shown = {0};
    escape_terminal(&shown, text);
    const char *rest = buffer_text(&shown);
    do {
        size_t length = line_length(rest, (room + 0.5) / em_of(classes));
        *array_push(lines) = text_slice(rest, length - (length && rest[length - 1] == ' '));
        rest += length;
    } while (*rest);
}
