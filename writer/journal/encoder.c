#include "writer/journal/encoder.h"

#include <math.h>
#include <string.h>
#include <zlib.h>

#include "writer/journal/format.h"

void journal_add_header(struct buffer *out)
{
    struct journal_header header = {.version = FORMAT_VERSION};
    memcpy(header.magic, JOURNAL_MAGIC, sizeof header.magic);
    buffer_append(out, &header, sizeof header);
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

static struct buffer *start_record(struct journal_encoder *encoder, unsigned type)
{
    buffer_add_char(&encoder->block, (char)type);
    return &encoder->block;
}

static void describe(struct journal_encoder *encoder, enum table_id table)
{
    struct buffer *out = start_record(encoder, RECORD_SCHEMA);
    buffer_add_varint(out, table);
    add_text(out, schema_name(table));
    buffer_add_varint(out, schema_width(table));
    for (size_t i = 0; i < schema_width(table); i++) {
        struct column column = schema_column(table, i);
        add_text(out, column.name);
        buffer_add_varint(out, column.type == COLUMN_TEXT);
    }
    encoder->described[table] = true;
}

void journal_add_row(struct journal_encoder *encoder, enum table_id table, const union cell *row)
{
    if (!encoder->described[table])
        describe(encoder, table);
    double *previous = encoder->previous[table];
    size_t width = schema_width(table);
    column_set texts = schema_texts(table), changed = 0;
    for (size_t i = 0; i < width; i++)
        if (!(texts & COLUMN(i)) && row[i].number != previous[i] &&
            !(isnan(row[i].number) && isnan(previous[i])))
            changed |= COLUMN(i);
    struct buffer *out = start_record(encoder, RECORD_ROW + table);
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

void journal_add_description(struct journal_encoder *encoder, const char *json)
{
    add_text(start_record(encoder, RECORD_DESCRIPTION), json);
}

void journal_add_checkpoint(struct journal_encoder *encoder, const char *json)
{
    add_text(start_record(encoder, RECORD_CHECKPOINT), json);
}

void journal_end_block(struct journal_encoder *encoder, struct buffer *out)
{
    struct buffer *block = &encoder->block;
    if (!block->length)
        return;
    struct block_header header = {.length = (uint32_t)block->length};
    header.checksum = (uint32_t)crc32(0, (const Bytef *)block->data, header.length);
    buffer_append(out, &header, sizeof header);
    buffer_append(out, block->data, block->length);
    buffer_truncate(block, 0);
}

void journal_encoder_deinit(struct journal_encoder *encoder)
{
    buffer_deinit(&encoder->block);
}
