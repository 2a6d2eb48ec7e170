#include "writer/journal/replay.h"

#include <math.h>
#include <unistd.h>
#include <zlib.h>

#include "proc/base/buffer.h"
#include "proc/base/cursor.h"
#include "proc/base/text.h"
#include "writer/journal/format.h"

/* One table as the writer laid it out, and where its columns go in ours. */
struct stored_table {
    int table; /* -1: unknown to us */
    size_t width;
    column_set texts;
    int target[64];
    double previous[64];
    union cell row[COLUMN_LIMIT];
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
    if (!in->failed && stored->table >= 0 && replay->visit && (replay->tables >> stored->table & 1))
        replay->visit(replay->context, stored->table, stored->row);
    return true;
}

static bool read_records(struct cursor in, struct stored_table **tables, struct replay *replay)
{
    bool sound = true;
    while (sound && in.left) {
        unsigned type = cursor_byte(&in);
        if (type >= RECORD_ROW)
            sound = read_row(&in, tables[type - RECORD_ROW], replay);
        else if (type == RECORD_SUMMARY)
            text_replace(&replay->summary, cursor_text(&in));
        else
            sound = type == RECORD_SCHEMA && read_schema(&in, tables);
    }
    return sound && !in.failed;
}

/* A window on the file: a long journal has a small block for every second. */
struct window {
    struct buffer bytes;
    off_t start;
};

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

static void read_blocks(struct replay *replay, struct stored_table **tables)
{
    struct window window = {0};
    struct block_header header;
    off_t offset = sizeof(struct journal_header);
    for (const void *bytes;
         !replay->damaged && (bytes = view(&window, replay, offset, sizeof header));) {
        memcpy(&header, bytes, sizeof header);
        offset += (off_t)sizeof header;
        replay->damaged = header.length > BLOCK_LIMIT_BYTES;
        if (replay->damaged || !(bytes = view(&window, replay, offset, header.length)))
            break;
        offset += header.length;
        replay->damaged = crc32(0, bytes, header.length) != header.checksum ||
                          !read_records(cursor_over(bytes, header.length), tables, replay);
    }
    buffer_deinit(&window.bytes);
}

struct error *journal_replay(struct replay *replay)
{
    struct journal_header header;
    if (pread(replay->descriptor, &header, sizeof header, 0) != sizeof header)
        return error_format("the journal is cut short before its first row");
    if (header.version > FORMAT_VERSION)
        return error_format("written by a newer runprof (format %u; this one reads up to %d)",
                            header.version, FORMAT_VERSION);
    struct stored_table *tables[JOURNAL_TABLE_LIMIT] = {0};
    read_blocks(replay, tables);
    for (size_t i = 0; i < JOURNAL_TABLE_LIMIT; i++)
        free(tables[i]);
    return NULL;
}
