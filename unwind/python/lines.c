#include "unwind/python/lines.h"

enum { END = -1 };

static int next(struct line_table *table)
{
    return table->at < table->end || table->refill(table) ? *table->at++ : END;
}

/* Until 3.9: pairs of steps in offset and line, each at the start of a line. */
static int64_t by_starts(struct line_table *table, int64_t line, int64_t offset)
{
    for (int step; (step = next(table)) != END && step <= offset;) {
        offset -= step;
        line += (int8_t)next(table);
    }
    return line;
}

/* 3.10: pairs of a length and a step in line. */
static int64_t by_ranges(struct line_table *table, int64_t line, int64_t offset)
{
    for (int length; (length = next(table)) != END;) {
        int step = next(table);
        line += step == 0x80 ? 0 : (int8_t)step;
        offset -= length;
        if (offset < 0)
            return step == 0x80 ? 0 : line;
    }
    return 0;
}

/* Six bits a byte, with the sign in the lowest. */
static int64_t signed_varint(struct line_table *table)
{
    int64_t value = 0;
    for (int shift = 0, byte = 64; (byte & 64) && shift < 36; shift += 6) {
        byte = next(table);
        value |= (int64_t)(byte & 63) << shift;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11: entries whose first byte alone has its top bit set, and holds a form and a length. */
static int64_t by_locations(struct line_table *table, int64_t line, int64_t offset)
{
    enum { ONE_LINE = 10, NO_COLUMNS = 13, NO_LOCATION = 15 };
    for (int first; (first = next(table)) != END;) {
        int form = first >> 3 & 15;
        if (!(first & 0x80))
            continue;
        if (form >= ONE_LINE && form != NO_LOCATION)
            line += form < NO_COLUMNS ? form - ONE_LINE : signed_varint(table);
        int64_t instructions = (first & 7) + 1;
        offset -= 2 * instructions;
        if (offset < 0)
            return form == NO_LOCATION ? 0 : line;
    }
    return 0;
}

int32_t python_line(unsigned minor, struct line_table *table, int32_t first_line, int64_t offset)
{
    int64_t line;
    if (offset < 0)
        line = first_line;
    else if (minor < 10)
        line = by_starts(table, first_line, offset);
    else if (minor == 10)
        line = by_ranges(table, first_line, offset);
    else
        line = by_locations(table, first_line, offset);
    return line > 0 && line <= INT32_MAX ? (int32_t)line : 0;
}
