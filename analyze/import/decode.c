#include "analyze/import/decode.h"

#include <errno.h>
#include <iconv.h>
#include <utf8proc.h>

#include "proc/base/file.h"
#include "proc/base/text.h"

enum { FILE_LIMIT_BYTES = 64 << 20, LONGEST_UTF8_BYTES = 4 };

#define BYTE_ORDER_MARK "\ufeff"

/* Excel saves UTF-16 with a byte-order mark, or CP1252 with none. One character of UTF-8 rules
 * CP1252 out, so a stray byte is refused and cannot garble the rest. */
static const char *unnamed_encoding(const struct buffer *raw)
{
    const char *text = buffer_text(raw);
    if (text_after(text, "\xff\xfe") || text_after(text, "\xfe\xff"))
        return "UTF-16";
    for (size_t i = 0; i < raw->length; i++) {
        utf8proc_int32_t code_point;
        if (utf8proc_iterate((const utf8proc_uint8_t *)text + i, -1, &code_point) > 1)
            return "UTF-8";
    }
    /* ASCII reads the same in both. */
    return "CP1252";
}

/* Returns false at the first byte that is not in the encoding; `out` holds what came before. */
static bool convert(iconv_t converter, const struct buffer *raw, struct buffer *out)
{
    size_t left = raw->length, room = LONGEST_UTF8_BYTES * raw->length;
    char *from = raw->data, *to = buffer_reserve(out, room);
    bool whole = iconv(converter, &from, &left, &to, &room) != (size_t)-1;
    /* Some encodings hold their last letter back, in case an accent follows. */
    iconv(converter, NULL, NULL, &to, &room);
    buffer_truncate(out, (size_t)(to - out->data));
    return whole;
}

/* Returns the number of lines. */
static size_t end_lines_in_lf(const char *text, struct buffer *out)
{
    size_t lines = 1;
    for (const char *c = text; *c; c++) {
        if (text_after(c, "\r\n"))
            continue;
        bool ends_line = *c == '\r' || *c == '\n';
        buffer_add_char(out, (char)(ends_line ? '\n' : *c));
        lines += ends_line;
    }
    buffer_add_char(out, '\n');
    return lines;
}

static struct error *not_text(const char *path, const char *what)
{
    struct error *error = error_format("%s is not text%s", path, what);
    error->code = ENOEXEC;
    return error;
}

static struct error *check_magic(const char *path, const char *bytes)
{
    static const char *const kinds[][2] = {
        {"\x1f\x8b", ", but compressed; unpack it with gunzip"},
        {"PK\3\4", ", but a workbook or a zip archive; save it as CSV"},
        {"\xd0\xcf\x11\xe0", ", but a workbook; save it as CSV"},
        {"\x89HDF", ", but HDF5; a recording needs no import, only a place in the store"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_after(bytes, kinds[i][0]))
            return not_text(path, kinds[i][1]);
    return NULL;
}

struct error *decode_file(const char *path, const char *encoding, struct buffer *out)
{
    AUTO_BUFFER struct buffer raw = {0}, text = {0};
    TRY(file_read(path, FILE_LIMIT_BYTES, &raw));
    TRY(check_magic(path, buffer_text(&raw)));
    const char *name = encoding ? encoding : unnamed_encoding(&raw);
    iconv_t converter = iconv_open("UTF-8", name);
    if ((intptr_t)converter == -1)
        return error_format("--encoding: '%s' is not known here (see: iconv --list)", name);
    bool whole = convert(converter, &raw, &text);
    iconv_close(converter);
    if (strlen(buffer_text(&text)) != text.length)
        return not_text(path, "; save it as CSV, or give its --encoding");
    const char *after_mark = text_after(buffer_text(&text), BYTE_ORDER_MARK);
    size_t lines = end_lines_in_lf(after_mark ? after_mark : buffer_text(&text), out);
    if (whole)
        return NULL;
    if (encoding)
        return error_format("%s: line %zu is not in the encoding %s", path, lines, encoding);
    return error_format("%s: line %zu is not in %s, as the rest seems to be; save the whole file "
                        "in one encoding, or give its --encoding",
                        path, lines, name);
}
