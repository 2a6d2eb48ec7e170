/* Reads the function, file and line of each frame from its code object. Nothing is kept between
 * stacks, since a freed object's address soon goes to another. Reads are batched instead. */
#include <string.h>

#include "unwind/python/lines.h"
#include "unwind/python/reader.h"

enum { NAME, FILE_NAME, LINES, PARTS, TABLE_LIMIT_BYTES = 1 << 20 };

/* A piece at the end of a mapping comes short, and the kernel then skips those after it. */
static void fetch_pieces(struct python_reader *reader, struct python_piece *pieces, size_t count)
{
    struct iovec local[PARTS * PYTHON_BATCH], remote[PARTS * PYTHON_BATCH];
    for (size_t i = 0; i < count; i++) {
        size_t wanted = pieces[i].address ? PYTHON_PIECE_BYTES : 0;
        local[i] = (struct iovec){pieces[i].bytes, wanted};
        remote[i] = (struct iovec){(void *)pieces[i].address, wanted};
    }
    for (size_t i = 0; i < count;) {
        ssize_t left = reader->read(reader->context, local + i, remote + i, count - i);
        for (bool whole = true; whole && i < count; i++) {
            whole = !local[i].iov_len || left >= PYTHON_PIECE_BYTES;
            size_t partial = left > 0 ? (size_t)left : 0;
            pieces[i].length = whole ? local[i].iov_len : partial;
            left -= (ssize_t)pieces[i].length;
        }
    }
}

static uint64_t field(const struct python_reader *reader, const struct python_piece *piece,
                      enum python_field name, size_t size)
{
    return python_field(reader, piece->bytes, piece->length, name, size);
}

static bool has_type(const struct python_reader *reader, const struct python_piece *piece,
                     uint64_t type)
{
    return type && field(reader, piece, PYTHON_OBJECT_TYPE, 8) == type;
}

static unsigned char *put_utf8(unsigned char *out, uint32_t code)
{
    /* Python keeps a file name's invalid bytes as lone surrogates. */
    if (code < 0x80 || (code >= 0xdc80 && code <= 0xdcff)) {
        *out++ = code ? (unsigned char)code : '?';
        return out;
    }
    int following = 3;
    if (code < 0x800)
        following = 1;
    else if (code < 0x10000)
        following = 2;
    *out++ = (unsigned char)(0xff80U >> following | code >> 6 * following);
    while (following--)
        *out++ = (unsigned char)(0x80 | (code >> 6 * following & 63));
    return out;
}

/* Returns the end of what it wrote, or NULL. */
static unsigned char *put_text(struct python_reader *reader, const struct python_piece *text,
                               unsigned char *out)
{
    enum { COMPACT = 32, ASCII = 64 };
    const struct python_layout *layout = &reader->python.layout;
    uint64_t state = field(reader, text, PYTHON_TEXT_STATE, 1), width = state >> 2 & 7;
    uint64_t count = field(reader, text, PYTHON_TEXT_LENGTH, 8);
    if (!has_type(reader, text, reader->python.text_type) || !(state & COMPACT) ||
        (width != 1 && width != 2 && width != 4))
        return NULL;
    size_t start = layout->at[PYTHON_TEXT_DATA];
    /* Other text has a longer header, which lost a member in 3.12. */
    if (!(state & ASCII))
        start += layout->minor < 12 ? 24 : 16;
    count = count < PYTHON_TEXT_LIMIT_BYTES ? count : PYTHON_TEXT_LIMIT_BYTES;
    bool at_hand = start + count * width <= text->length;
    if (!at_hand &&
        python_fetch(reader, text->address + start, reader->window, count * width) != count * width)
        return NULL;
    const unsigned char *data = at_hand ? text->bytes + start : reader->window;
    const unsigned char *end = out + PYTHON_TEXT_LIMIT_BYTES - 5;
    for (size_t i = 0; i < count && out < end; i++) {
        uint32_t code = data[i * width];
        for (size_t byte = 1; byte < width; byte++)
            code |= (uint32_t)data[i * width + byte] << 8 * byte;
        out = put_utf8(out, code);
    }
    if (!count)
        *out++ = '?';
    *out++ = '\0';
    return out;
}

const char *python_read_text(struct python_reader *reader, uint64_t object)
{
    struct python_piece *text = reader->parts;
    text->address = object;
    fetch_pieces(reader, text, 1);
    return put_text(reader, text, reader->stack) ? (const char *)reader->stack : NULL;
}

struct remote_table {
    struct line_table table;
    struct python_reader *reader;
    uint64_t address, left;
};

static bool refill(struct line_table *table)
{
    struct remote_table *remote = (struct remote_table *)table;
    unsigned char *window = remote->reader->window;
    size_t wanted =
        remote->left < sizeof remote->reader->window ? remote->left : sizeof remote->reader->window;
    size_t count = wanted ? python_fetch(remote->reader, remote->address, window, wanted) : 0;
    table->at = window;
    table->end = window + count;
    remote->address += count;
    remote->left -= count;
    return count;
}

/* Negative if the objects make no sense. */
static int32_t find_line(struct python_reader *reader, const struct python_link *link,
                         const struct python_piece *code, const struct python_piece *lines)
{
    const struct python_layout *layout = &reader->python.layout;
    int64_t offset; /* in bytes; a frame holds that, then an index, and from 3.11 an address */
    if (layout->minor < 10)
        offset = (int32_t)link->instruction;
    else if (layout->minor == 10)
        offset = 2 * (int64_t)(int32_t)link->instruction;
    else
        offset = (int64_t)(link->instruction - link->code - layout->at[PYTHON_CODE_INSTRUCTIONS]);
    /* From 3.11 a code object's length is that of its instructions. */
    if (offset < -2 ||
        (layout->minor >= 11 && offset / 2 > (int64_t)field(reader, code, PYTHON_BYTES_LENGTH, 4)))
        return -1;
    size_t start = layout->at[PYTHON_BYTES_DATA],
           length = field(reader, lines, PYTHON_BYTES_LENGTH, 8);
    if (!has_type(reader, lines, reader->python.bytes_type) || start > lines->length)
        return -1;
    if (length > TABLE_LIMIT_BYTES)
        return 0;
    size_t at_hand = length < lines->length - start ? length : lines->length - start;
    struct remote_table remote = {{lines->bytes + start, lines->bytes + start + at_hand, refill},
                                  reader,
                                  lines->address + start + at_hand,
                                  length - at_hand};
    return python_line(layout->minor, &remote.table,
                       (int32_t)field(reader, code, PYTHON_CODE_FIRST_LINE, 4), offset);
}

static enum python_status put_frame(struct python_reader *reader, const struct python_link *link,
                                    const struct python_piece *code,
                                    const struct python_piece *parts)
{
    if (reader->length + sizeof(struct python_frame) + 2 * PYTHON_TEXT_LIMIT_BYTES >
        sizeof reader->stack)
        return PYTHON_TRUNCATED;
    struct python_frame frame = {link->anchor, find_line(reader, link, code, &parts[LINES]),
                                 (int32_t)field(reader, code, PYTHON_CODE_FIRST_LINE, 4)};
    memcpy(reader->stack + reader->length, &frame, sizeof frame);
    unsigned char *out =
        put_text(reader, &parts[NAME], reader->stack + reader->length + sizeof frame);
    if (out && parts[FILE_NAME].address)
        out = put_text(reader, &parts[FILE_NAME], out);
    else if (out)
        *out++ = '\0';
    if (!out || frame.line < 0)
        return PYTHON_TORN;
    reader->length = (size_t)(out - reader->stack);
    return PYTHON_WHOLE;
}

static enum python_status name_batch(struct python_reader *reader, const struct python_link *links,
                                     size_t count)
{
    for (size_t i = 0; i < count; i++)
        reader->codes[i].address = links[i].code;
    fetch_pieces(reader, reader->codes, count);
    for (size_t i = 0; i < count; i++) {
        const struct python_piece *code = &reader->codes[i];
        struct python_piece *parts = &reader->parts[PARTS * i];
        uint64_t file = field(reader, code, PYTHON_CODE_FILE, 8);
        if (!has_type(reader, code, reader->python.code_type) || !file)
            return PYTHON_TORN;
        parts[NAME].address = field(reader, code, PYTHON_CODE_NAME, 8);
        parts[FILE_NAME].address = file == reader->last_file ? 0 : file;
        parts[LINES].address = field(reader, code, PYTHON_CODE_LINES, 8);
        reader->last_file = file;
    }
    fetch_pieces(reader, reader->parts, PARTS * count);
    enum python_status status = PYTHON_WHOLE;
    for (size_t i = 0; status == PYTHON_WHOLE && i < count; i++)
        status = put_frame(reader, &links[i], &reader->codes[i], &reader->parts[PARTS * i]);
    return status;
}

enum python_status python_name_links(struct python_reader *reader)
{
    enum python_status status = PYTHON_WHOLE;
    for (size_t done = 0; status == PYTHON_WHOLE && done < reader->link_count;
         done += PYTHON_BATCH) {
        size_t left = reader->link_count - done;
        status =
            name_batch(reader, reader->links + done, left < PYTHON_BATCH ? left : PYTHON_BATCH);
    }
    return status;
}
