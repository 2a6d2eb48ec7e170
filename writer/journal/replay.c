#include "writer/journal/replay.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>
#include <zlib.h>

#include "proc/base/buffer.h"
#include "proc/base/cursor.h"
#include "proc/base/text.h"
#include "writer/journal/format.h"

/* Mending a block's length takes a search, which a hostile file must not make us repeat. */
enum { MENDING_LIMIT = 8 };

/* One table as the writer laid it out, and where its columns go in ours. */
struct stored_table {
    int table; /* -1: unknown to us */
    size_t width;
    column_set texts;
    int target[64];
    double previous[64];
    union cell row[COLUMN_LIMIT];
};

/* A window on the file: a long journal has a small block for every second. */
struct window {
    struct buffer bytes;
    off_t start;
};

struct reader {
    struct replay *replay;
    struct window window;
    struct stored_table *tables[JOURNAL_TABLE_LIMIT];
    int mendings;
    char **description; /* or NULL */
};

bool journal_recognise(int descriptor)
{
    struct journal_header header;
    return pread(descriptor, &header, sizeof header, 0) == sizeof header &&
           memcmp(header.magic, JOURNAL_MAGIC, sizeof header.magic) == 0;
}

static int find_column(int table, const char *name, bool is_text)
{
    for (size_t i = 0; table >= 0 && i < schema_width(table); i++) {
        struct column column = schema_column(table, i);
        if (text_equal(column.name, name) && (column.type == COLUMN_TEXT) == is_text)
            return (int)i;
    }
    return -1;
}

static bool read_schema(struct cursor *in, struct stored_table **tables)
{
    uint64_t index = cursor_varint(in);
    const char *name = cursor_text(in);
    uint64_t width = cursor_varint(in);
    if (index >= JOURNAL_TABLE_LIMIT || width > 63 || tables[index])
        return false;
    struct stored_table *stored = tables[index] = allocate(1, sizeof *stored);
    stored->table = -1;
    stored->width = width;
    for (int table = 0; table < TABLE_COUNT; table++)
        if (text_equal(name, schema_name(table)))
            stored->table = table;
    if (stored->table >= 0)
        schema_blank_row(stored->table, stored->row);
    for (size_t i = 0; i < width; i++) {
        const char *column = cursor_text(in);
        bool is_text = cursor_varint(in);
        stored->texts |= is_text ? COLUMN(i) : 0;
        stored->target[i] = find_column(stored->table, column, is_text);
        if (stored->target[i] >= 0 && !is_text)
            stored->row[stored->target[i]].number = 0;
    }
    return true;
}

static double read_number(struct cursor *in, double previous)
{
    uint64_t code = cursor_varint(in), zigzag = code >> 2;
    double base = isfinite(previous) ? previous : 0, raw;
    double difference = zigzag & 1 ? -(double)((zigzag + 1) >> 1) : (double)(zigzag >> 1);
    switch (code & 3) {
    case NUMBER_WHOLE:
        return base + difference;
    case NUMBER_FINE:
        return base + difference / FINE_STEPS;
    case NUMBER_RAW:
        cursor_read(in, &raw, sizeof raw);
        return raw;
    default:
        return NAN;
    }
}

static bool read_row(struct cursor *in, struct stored_table *stored, const struct replay *replay)
{
    column_set present = cursor_varint(in);
    if (!stored || present >> stored->width || (present & stored->texts) != stored->texts)
        return false;
    for (; present; present &= present - 1) {
        int i = __builtin_ctzll(present);
        union cell cell;
        if (stored->texts & COLUMN(i))
            cell.text = cursor_text(in);
        else
            cell.number = stored->previous[i] = read_number(in, stored->previous[i]);
        if (stored->target[i] >= 0)
            stored->row[stored->target[i]] = cell;
    }
    if (!in->failed && stored->table >= 0 && (replay->tables & TABLE_BIT(stored->table)))
        replay->visit(replay->context, stored->table, stored->row);
    return true;
}

static bool read_records(struct cursor in, struct reader *reader)
{
    bool sound = true;
    while (sound && in.left) {
        unsigned type = cursor_byte(&in);
        if (type >= RECORD_ROW) {
            sound = read_row(&in, reader->tables[type - RECORD_ROW], reader->replay);
        } else if (type == RECORD_DESCRIPTION || type == RECORD_CHECKPOINT) {
            const char *json = cursor_text(&in);
            if (type == RECORD_DESCRIPTION && reader->description)
                text_replace(reader->description, json);
        } else {
            sound = type == RECORD_SCHEMA && read_schema(&in, reader->tables);
        }
    }
    return sound && !in.failed;
}

static const void *view(struct window *window, const struct replay *replay, off_t offset,
                        size_t length)
{
    if (offset + (off_t)length > replay->limit)
        return NULL;
    if (offset + (off_t)length > window->start + (off_t)window->bytes.length) {
        size_t wanted = length > 1 << 16 ? length : 1 << 16;
        buffer_truncate(&window->bytes, 0);
        ssize_t count =
            pread(replay->descriptor, buffer_reserve(&window->bytes, wanted), wanted, offset);
        if (count < (ssize_t)length)
            return NULL;
        buffer_truncate(&window->bytes, (size_t)count);
        window->start = offset;
    }
    return buffer_text(&window->bytes) + (offset - window->start);
}

static bool block_is_sound(const void *bytes, struct block_header header)
{
    return bytes && header.length && crc32(0, bytes, header.length) == header.checksum;
}

/* A damaged length looks like a file that was cut short. The checksum tells them apart, and says
 * where the block really ends. Returns the block's bytes, or NULL. */
static const void *mend_length(struct reader *reader, off_t offset, struct block_header *header)
{
    off_t left = reader->replay->limit - offset;
    size_t longest = left < BLOCK_LIMIT_BYTES ? (size_t)left : BLOCK_LIMIT_BYTES;
    if (reader->mendings++ == MENDING_LIMIT)
        return NULL;
    const Bytef *bytes = view(&reader->window, reader->replay, offset, longest);
    uLong checksum = 0;
    for (uint32_t length = 1; bytes && length <= longest; length++) {
        checksum = crc32(checksum, bytes + length - 1, 1);
        if (checksum == header->checksum) {
            header->length = length;
            return bytes;
        }
    }
    return NULL;
}

/* Returns whether it could be read, and if so moves `offset` past it. */
static bool read_block(struct reader *reader, off_t *offset)
{
    struct replay *replay = reader->replay;
    struct block_header header;
    const void *bytes = view(&reader->window, replay, *offset, sizeof header);
    if (!bytes)
        return false;
    memcpy(&header, bytes, sizeof header);
    off_t start = *offset + (off_t)sizeof header;
    bool is_possible = header.length <= BLOCK_LIMIT_BYTES;
    bytes = is_possible ? view(&reader->window, replay, start, header.length) : NULL;
    if (!block_is_sound(bytes, header)) {
        bool seems_cut = is_possible && !bytes;
        bytes = mend_length(reader, start, &header);
        replay->damaged |= bytes || !seems_cut;
        if (!bytes)
            return false;
    }
    if (!read_records(cursor_over(bytes, header.length), reader)) {
        replay->damaged = true;
        return false;
    }
    *offset = start + header.length;
    return true;
}

static struct error *cut_short(void)
{
    struct error *error = error_format("the journal is cut short before its first row");
    error->code = ENODATA;
    return error;
}

static struct error *read_journal(struct reader *reader)
{
    struct replay *replay = reader->replay;
    struct journal_header header;
    if (pread(replay->descriptor, &header, sizeof header, 0) != sizeof header)
        return cut_short();
    if (header.version > FORMAT_VERSION)
        return error_format("written by a newer runprof (format %u; this one reads up to %d)",
                            header.version, FORMAT_VERSION);
    bool wants_first_block_only = reader->description && header.version > 1;
    off_t offset = sizeof header;
    while (read_block(reader, &offset) && !wants_first_block_only) {
    }
    replay->unread_bytes = replay->limit - offset;
    buffer_deinit(&reader->window.bytes);
    for (size_t i = 0; i < JOURNAL_TABLE_LIMIT; i++)
        free(reader->tables[i]);
    return NULL;
}

struct error *journal_replay(struct replay *replay)
{
    return read_journal(&(struct reader){.replay = replay});
}

struct error *journal_description(int descriptor, off_t limit, char **json)
{
    struct replay replay = {.descriptor = descriptor, .limit = limit};
    *json = NULL;
    TRY(read_journal(&(struct reader){.replay = &replay, .description = json}));
    if (*json)
        return NULL;
    return replay.damaged ? error_format("the journal is damaged before its first row")
                          : cut_short();
}

char *journal_last_checkpoint(int descriptor, off_t limit)
{
    const size_t searched = 2 * CHECKPOINT_DISTANCE_BYTES;
    struct replay replay = {.descriptor = descriptor, .limit = limit};
    struct window window = {0};
    const char *bytes = limit > CHECKPOINTS_FROM_BYTES
                            ? view(&window, &replay, limit - (off_t)searched, searched)
                            : NULL;
    char *json = NULL;
    struct block_header header;
    for (size_t at = searched - 2; bytes && !json && at >= sizeof header; at--) {
        if (bytes[at] != RECORD_CHECKPOINT || bytes[at + 1] != '{')
            continue;
        memcpy(&header, bytes + at - sizeof header, sizeof header);
        if (header.length <= searched - at && block_is_sound(bytes + at, header))
            json = text_slice(bytes + at + 1, header.length - 1);
    }
    buffer_deinit(&window.bytes);
    return json;
}
