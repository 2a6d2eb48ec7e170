#include "writer/journal/append.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <zlib.h>

#include "proc/base/file.h"
#include "writer/journal/format.h"

struct error *journal_create(struct journal *journal, const char *path)
{
    *journal =
        (struct journal){.descriptor = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
    if (journal->descriptor < 0)
        return error_errno("cannot create %s", path);
    struct journal_header header = {.version = FORMAT_VERSION};
    memcpy(header.magic, JOURNAL_MAGIC, sizeof header.magic);
    /* A full disk is no reason not to run the job: the first flush will report it. */
    if (!file_write_all(journal->descriptor, &header, sizeof header))
        journal->header_failure = errno;
    return NULL;
}

static void add_text(struct buffer *out, const char *text)
{
    buffer_append(out, text, strlen(text) + 1);
}

static bool add_difference(struct buffer *out, double base, double value, double steps,
                           enum number_code code)
{
    double difference = (value - base) * steps;
    if (!(fabs(difference) < 0x1p52) || difference != floor(difference) ||
        base + difference / steps != value)
        return false;
    uint64_t zigzag = difference < 0 ? 2 * (uint64_t)-difference - 1 : 2 * (uint64_t)difference;
    buffer_add_varint(out, zigzag << 2 | code);
    return true;
}

static void add_number(struct buffer *out, double previous, double value)
{
    double base = isfinite(previous) ? previous : 0;
    if (isnan(value)) {
        buffer_add_varint(out, NUMBER_UNKNOWN);
    } else if (!add_difference(out, base, value, 1, NUMBER_WHOLE) &&
               !add_difference(out, base, value, FINE_STEPS, NUMBER_FINE)) {
        buffer_add_varint(out, NUMBER_RAW);
        buffer_append(out, &value, sizeof value);
    }
}

static struct buffer *start_record(struct journal *journal, unsigned type)
{
    if (!journal->pending.length)
        buffer_append(&journal->pending, &(struct block_header){0}, sizeof(struct block_header));
    buffer_add_char(&journal->pending, (char)type);
    return &journal->pending;
}

static void describe(struct journal *journal, enum table_id table)
{
    struct buffer *out = start_record(journal, RECORD_SCHEMA);
    buffer_add_varint(out, table);
    add_text(out, schema_name(table));
    buffer_add_varint(out, schema_width(table));
    for (size_t i = 0; i < schema_width(table); i++) {
        struct column column = schema_column(table, i);
        add_text(out, column.name);
        buffer_add_varint(out, column.type == COLUMN_TEXT);
    }
    journal->described[table] = true;
}

void journal_add_row(struct journal *journal, enum table_id table, const union cell *row)
{
    if (!journal->described[table])
        describe(journal, table);
    double *previous = journal->previous[table];
    size_t width = schema_width(table);
    column_set texts = schema_texts(table), changed = 0;
    for (size_t i = 0; i < width; i++)
        if (!(texts & COLUMN(i)) && row[i].number != previous[i] &&
            !(isnan(row[i].number) && isnan(previous[i])))
            changed |= COLUMN(i);
    struct buffer *out = start_record(journal, RECORD_ROW + table);
    buffer_add_varint(out, changed | texts);
    for (size_t i = 0; i < width; i++) {
        if (texts & COLUMN(i)) {
            add_text(out, row[i].text);
        } else if (changed & COLUMN(i)) {
            add_number(out, previous[i], row[i].number);
            previous[i] = row[i].number;
        }
    }
}

void journal_add_summary(struct journal *journal, const char *json)
{
    add_text(start_record(journal, RECORD_SUMMARY), json);
}

struct error *journal_flush(struct journal *journal)
{
    struct buffer *block = &journal->pending;
    if (!block->length)
        return NULL;
    struct block_header header = {.length = (uint32_t)(block->length - sizeof header)};
    header.checksum = (uint32_t)crc32(0, (const Bytef *)block->data + sizeof header, header.length);
    memcpy(block->data, &header, sizeof header);
    errno = journal->header_failure;
    if (errno || !file_write_all(journal->descriptor, block->data, block->length))
        return error_errno("cannot write the recording");
    buffer_truncate(block, 0);
    return NULL;
}

void journal_close(struct journal *journal)
{
    descriptor_close(&journal->descriptor);
    buffer_deinit(&journal->pending);
}
