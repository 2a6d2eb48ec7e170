/* Reads the function, file and line of each frame from its code object. Nothing is kept between
 * stacks, since a freed object's address soon goes to another. Instead reads are batched, and each
 * object is read once for all the frames that share it. */
#include "unwind/python/lines.h"
#include "unwind/python/reader.h"

enum {
    TABLE_LIMIT_BYTES = 1 << 20,
    /* What usually suffices, headers included. The rest takes another read. */
    NAME_BYTES = 104,
    FILE_NAME_BYTES = 208,
    SHORTEST_TABLE_BYTES = 96,
    PIECES_PER_READ = 64,
};

_Static_assert(PYTHON_PIECE_BYTES + PYTHON_TABLE_PIECE_BYTES + 2 * NAME_BYTES + FILE_NAME_BYTES +
                       sizeof(uint64_t) <=
                   sizeof((struct python_reader *)0)->piece_bytes / PYTHON_BATCH,
               "a batch outgrew its room");

static size_t at_most(size_t value, size_t most)
{
    return value < most ? value : most;
}

static struct python_piece *add_piece(struct python_reader *reader, uint64_t address, size_t length)
{
    struct python_piece *piece = &reader->pieces[reader->piece_count++];
    *piece = (struct python_piece){address, reader->piece_bytes + reader->piece_bytes_used, length};
    reader->piece_bytes_used += length;
    return piece;
}

/* The pieces from `first` on. One at the end of a mapping comes short, and the kernel then skips
 * those after it. */
static void fetch_pieces(struct python_reader *reader, size_t first)
{
    while (first < reader->piece_count) {
        struct iovec local[PIECES_PER_READ], remote[PIECES_PER_READ];
        struct python_piece *pieces = &reader->pieces[first];
        size_t count = 0;
        for (; count < PIECES_PER_READ && first + count < reader->piece_count; count++) {
            local[count] = (struct iovec){pieces[count].bytes, pieces[count].length};
            remote[count] = (struct iovec){(void *)pieces[count].address, pieces[count].length};
        }
        ssize_t result = reader->read(reader->context, local, remote, count);
        size_t left = result > 0 ? (size_t)result : 0, whole = 0;
        for (; whole < count && left >= pieces[whole].length; whole++)
            left -= pieces[whole].length;
        if (whole < count)
            pieces[whole++].length = left;
        first += whole;
    }
}

static inline uint64_t field(const struct python_reader *reader, const struct python_piece *piece,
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
    uint64_t state = field(reader, text, PYTHON_TEXT_STATE, 2);
    /* There the first member of the state takes a byte rather than two bits. */
    if (layout->is_free_threaded && layout->minor >= 14)
        state >>= 6;
    uint64_t width = state >> 2 & 7;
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
    if (!at_hand && python_fetch(reader, text->address + start, reader->scratch, count * width) !=
                        count * width)
        return NULL;
    const unsigned char *data = at_hand ? text->bytes + start : reader->scratch;
    const unsigned char *end = out + PYTHON_TEXT_LIMIT_BYTES - 5;
    size_t i = 0;
    /* Nearly every name is plain ASCII throughout. */
    for (; width == 1 && i < count && out < end && data[i] && data[i] < 0x80; i++)
        *out++ = data[i];
    for (; i < count && out < end; i++) {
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

bool python_copy_text(struct python_reader *reader, uint64_t object, char *out)
{
    reader->piece_count = reader->piece_bytes_used = 0;
    struct python_piece *text = add_piece(reader, object, PYTHON_PIECE_BYTES);
    fetch_pieces(reader, 0);
    return put_text(reader, text, (unsigned char *)out);
}

struct remote_table {
    struct line_table table;
    struct python_reader *reader;
    uint64_t address, left;
};

static bool refill(struct line_table *table)
{
    struct remote_table *remote = (struct remote_table *)table;
    unsigned char *scratch = remote->reader->scratch;
    size_t wanted = remote->left < sizeof remote->reader->scratch ? remote->left
                                                                  : sizeof remote->reader->scratch;
    size_t count = wanted ? python_fetch(remote->reader, remote->address, scratch, wanted) : 0;
    table->at = scratch;
    table->end = scratch + count;
    remote->address += count;
    remote->left -= count;
    return count;
}

/* In bytes. A frame holds that, then an index, and from 3.11 an address. Without the GIL,
 * from 3.14, the address is in its thread's own copy of the instructions. */
static int64_t offset_of(const struct python_reader *reader, const struct python_code *code,
                         uint64_t instruction)
{
    const struct python_layout *layout = &reader->python.layout;
    if (layout->minor < 10)
        return (int32_t)instruction;
    if (layout->minor == 10)
        return 2 * (int64_t)(int32_t)instruction;
    uint64_t start = code->object->address + layout->at[PYTHON_CODE_INSTRUCTIONS];
    if (code->copy_address && code->copy_address->length == sizeof start)
        memcpy(&start, code->copy_address->bytes, sizeof start);
    return (int64_t)(instruction - start);
}

/* Negative if the objects make no sense. */
static int32_t find_line(struct python_reader *reader, const struct python_code *found,
                         uint64_t instruction)
{
    const struct python_layout *layout = &reader->python.layout;
    const struct python_piece *code = found->object, *lines = found->lines;
    int64_t offset = offset_of(reader, found, instruction);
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

static int32_t line_of(struct python_reader *reader, struct python_code *code, uint64_t instruction)
{
    for (unsigned i = 0; i < code->known_line_count; i++)
        if (code->known_lines[i].instruction == instruction)
            return code->known_lines[i].line;
    int32_t line = find_line(reader, code, instruction);
    if (code->known_line_count < PYTHON_KNOWN_LINES)
        code->known_lines[code->known_line_count++] = (struct python_known_line){instruction, line};
    return line;
}

static unsigned char *put_unless(struct python_reader *reader, bool is_known,
                                 const struct python_piece *text, unsigned char *out)
{
    if (out && is_known) {
        *out = '\0';
        return out + 1;
    }
    return out ? put_text(reader, text, out) : NULL;
}

static enum python_status put_frame(struct python_reader *reader, const struct python_link *link,
                                    struct python_code *code)
{
    if (reader->length + sizeof(struct python_frame) + 3 * PYTHON_TEXT_LIMIT_BYTES >
        sizeof reader->stack)
        return PYTHON_TRUNCATED;
    struct python_frame frame = {link->anchor, line_of(reader, code, link->instruction),
                                 (int32_t)field(reader, code->object, PYTHON_CODE_FIRST_LINE, 4)};
    memcpy(reader->stack + reader->length, &frame, sizeof frame);
    unsigned char *out =
        put_text(reader, code->name, reader->stack + reader->length + sizeof frame);
    out = put_unless(reader, code->qualified_name == code->name, code->qualified_name, out);
    out = put_unless(reader, code->file->address == reader->last_file, code->file, out);
    if (!out || frame.line < 0)
        return PYTHON_TORN;
    reader->last_file = code->file->address;
    reader->length = (size_t)(out - reader->stack);
    return PYTHON_WHOLE;
}

/* NULL if it is not in the batch. */
static struct python_code *code_of(struct python_reader *reader, const struct python_link *link)
{
    for (size_t i = reader->code_count; i-- > 0;)
        if (reader->codes[i].object->address == link->code && reader->codes[i].copy == link->copy)
            return &reader->codes[i];
    return NULL;
}

/* Starts a batch with the code of as many links as fit. Returns the first that does not. */
static size_t add_codes(struct python_reader *reader, size_t next)
{
    const uint32_t *at = reader->python.layout.at;
    size_t last_field = at[PYTHON_CODE_COPIES] ? at[PYTHON_CODE_COPIES] : at[PYTHON_CODE_LINES];
    size_t object_bytes = at_most(last_field + sizeof(uint64_t), PYTHON_PIECE_BYTES);
    reader->code_count = reader->piece_count = reader->piece_bytes_used = 0;
    for (; next < reader->link_count; next++) {
        const struct python_link *link = &reader->links[next];
        struct python_code *code = code_of(reader, link);
        if (!code && reader->code_count == PYTHON_BATCH)
            break;
        if (!code) {
            code = &reader->codes[reader->code_count++];
            *code = (struct python_code){.object = add_piece(reader, link->code, object_bytes),
                                         .copy = link->copy};
        }
        if (link->instruction > code->last_instruction)
            code->last_instruction = link->instruction;
    }
    return next;
}

static struct python_piece *add_text(struct python_reader *reader, const struct python_code *code,
                                     enum python_field name, size_t length)
{
    uint64_t address = field(reader, code->object, name, 8);
    for (size_t i = reader->code_count; i < reader->piece_count; i++)
        if (reader->pieces[i].address == address)
            return &reader->pieces[i];
    return add_piece(reader, address, length);
}

static bool add_parts(struct python_reader *reader, struct python_code *code)
{
    if (!has_type(reader, code->object, reader->python.code_type) ||
        !field(reader, code->object, PYTHON_CODE_FILE, 8))
        return false;
    code->name = code->qualified_name = add_text(reader, code, PYTHON_CODE_NAME, NAME_BYTES);
    if (reader->python.layout.at[PYTHON_CODE_QUALIFIED_NAME])
        code->qualified_name = add_text(reader, code, PYTHON_CODE_QUALIFIED_NAME, NAME_BYTES);
    code->file = add_text(reader, code, PYTHON_CODE_FILE, FILE_NAME_BYTES);
    /* A table is about as long as the instructions that it describes. */
    uint32_t offset = (uint32_t)offset_of(reader, code, code->last_instruction);
    code->lines =
        add_piece(reader, field(reader, code->object, PYTHON_CODE_LINES, 8),
                  at_most(SHORTEST_TABLE_BYTES + (size_t)offset, PYTHON_TABLE_PIECE_BYTES));
    /* The copies' addresses follow their number. */
    if (code->copy)
        code->copy_address = add_piece(reader,
                                       field(reader, code->object, PYTHON_CODE_COPIES, 8) +
                                           sizeof(uint64_t) * (1 + (uint64_t)code->copy),
                                       sizeof(uint64_t));
    return true;
}

static bool fetch_batch(struct python_reader *reader)
{
    fetch_pieces(reader, 0);
    for (size_t i = 0; i < reader->code_count; i++)
        if (!add_parts(reader, &reader->codes[i]))
            return false;
    fetch_pieces(reader, reader->code_count);
    return true;
}

enum python_status python_name_links(struct python_reader *reader)
{
    enum python_status status = PYTHON_WHOLE;
    for (size_t next = 0; status == PYTHON_WHOLE && next < reader->link_count;) {
        size_t end = add_codes(reader, next);
        if (!fetch_batch(reader))
            return PYTHON_TORN;
        for (; status == PYTHON_WHOLE && next < end; next++)
            status = put_frame(reader, &reader->links[next], code_of(reader, &reader->links[next]));
    }
    return status;
}
