#include "unwind/go/functions.h"

#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U
#define ABSENT UINT32_MAX

enum {
    FLAG_TOP_FRAME = 1,
    FLAG_SETS_STACK_POINTER = 2,
    INLINED_INDEX_SERIES = 2,
    INLINED_CALLS_DATA = 3,
};

struct header {
    uint32_t magic;
    uint8_t padding[2], instruction_bytes, pointer_bytes;
    uint64_t function_count, file_count, unused;
    uint64_t names_at, units_at, files_at, series_at, functions_at;
};

/* A series gives a value to each stretch of a function's code. 0 stands for none. */
struct entry_head {
    uint32_t start, name_at, argument_bytes, defer_return;
    uint32_t stack_series, file_series, line_series, more_series_count;
    uint32_t unit_at;
};

struct entry {
    const struct go_table *table;
    struct header header;
    struct entry_head head;
    uint32_t end;
    unsigned flags, data_count;
    struct cursor numbers; /* of its further series, and then of its data */
};

static struct cursor from(struct cursor bytes, uint64_t at)
{
    cursor_take(&bytes, at);
    return bytes;
}

static uint32_t number_at(struct cursor bytes, uint64_t index)
{
    uint32_t number;
    bytes = from(bytes, index * sizeof number);
    return cursor_read(&bytes, &number, sizeof number) ? number : ABSENT;
}

static const char *text_at(struct cursor bytes, uint32_t at)
{
    bytes = from(bytes, at);
    return cursor_text(&bytes);
}

static bool read_header(struct cursor bytes, struct header *out)
{
    return cursor_read(&bytes, out, sizeof *out) &&
           (out->magic == MAGIC_1_18 || out->magic == MAGIC_1_20) && !out->padding[0] &&
           !out->padding[1] && (out->instruction_bytes == 1 || out->instruction_bytes == 4) &&
           out->pointer_bytes == sizeof(uint64_t) && out->function_count <= bytes.left;
}

bool go_is_table(struct cursor bytes, uint64_t *names_at)
{
    struct header header;
    bool is_table = read_header(bytes, &header);
    *names_at = header.names_at;
    return is_table;
}

/* The index has pairs of a function's start and the place of its entry, and then the last's end. */
static bool find_entry(const struct go_table *table, uint64_t offset, struct entry *out)
{
    *out = (struct entry){table};
    if (!read_header(table->bytes, &out->header))
        return false;
    struct cursor index = from(table->bytes, out->header.functions_at);
    size_t after = bisect(i, 0, out->header.function_count, number_at(index, 2 * i) <= offset);
    if (!after)
        return false;
    out->end = number_at(index, 2 * after);
    struct cursor in = from(index, number_at(index, 2 * after - 1));
    cursor_read(&in, &out->head, sizeof out->head);
    if (out->header.magic == MAGIC_1_20)
        cursor_take(&in, sizeof(uint32_t)); /* its first line */
    cursor_byte(&in);                       /* which of the runtime's special functions it is */
    out->flags = cursor_byte(&in);
    cursor_byte(&in);
    out->data_count = cursor_byte(&in);
    out->numbers = in;
    return !in.failed && out->head.start <= offset && offset < out->end;
}

/* A series has pairs of a change in the value, with its sign last, and a length. -1 if it fails. */
static int32_t value_in(const struct entry *entry, uint32_t series, uint64_t offset)
{
    struct cursor in = from(from(entry->table->bytes, entry->header.series_at), series);
    uint32_t value = UINT32_MAX;
    for (uint64_t reached = entry->head.start; series && reached <= offset;) {
        uint32_t change = (uint32_t)cursor_varint(&in), length = (uint32_t)cursor_varint(&in);
        if (in.failed || (!change && reached != entry->head.start) || (!change && !length))
            return -1;
        value += change & 1 ? ~(change >> 1) : change >> 1;
        reached += (uint64_t)length * entry->header.instruction_bytes;
    }
    return (int32_t)value;
}

bool go_find_function(const struct go_table *table, uint64_t offset, struct go_function *out)
{
    struct entry entry;
    if (!find_entry(table, offset, &entry))
        return false;
    *out = (struct go_function){entry.head.start, entry.end,
                                value_in(&entry, entry.head.stack_series, offset),
                                entry.flags & (FLAG_TOP_FRAME | FLAG_SETS_STACK_POINTER)};
    return out->frame_bytes >= 0;
}

static struct go_place place_at(const struct entry *entry, uint32_t name_at, uint64_t offset)
{
    const struct header *header = &entry->header;
    struct cursor bytes = entry->table->bytes;
    int32_t file = value_in(entry, entry->head.file_series, offset);
    int32_t line = value_in(entry, entry->head.line_series, offset);
    uint32_t file_at = file < 0 ? ABSENT
                                : number_at(from(bytes, header->units_at),
                                            (uint64_t)entry->head.unit_at + (uint64_t)file);
    return (struct go_place){text_at(from(bytes, header->names_at), name_at),
                             text_at(from(bytes, header->files_at), file_at), line > 0 ? line : 0};
}

/* False if the code at the offset is the function's own. Otherwise gives the name of what was
 * inlined, and an offset at which the line is that of the call. */
static bool find_inlined(const struct entry *entry, uint64_t offset, uint32_t *name_at,
                         uint64_t *call_offset)
{
    if (entry->head.more_series_count <= INLINED_INDEX_SERIES ||
        entry->data_count <= INLINED_CALLS_DATA)
        return false;
    int32_t index = value_in(entry, number_at(entry->numbers, INLINED_INDEX_SERIES), offset);
    if (index < 0)
        return false;
    uint32_t calls_at =
        number_at(entry->numbers, (uint64_t)entry->head.more_series_count + INLINED_CALLS_DATA);
    struct cursor calls = from(entry->table->function_data, calls_at);
    bool is_old = entry->header.magic == MAGIC_1_18;
    uint64_t name_index = is_old ? 5 * (uint64_t)index + 3 : 4 * (uint64_t)index + 1;
    *name_at = number_at(calls, name_index);
    *call_offset = (uint64_t)entry->head.start + number_at(calls, name_index + 1);
    return true;
}

void go_find_places(const struct go_table *table, uint64_t offset, go_places *out)
{
    struct entry entry;
    if (!find_entry(table, offset, &entry))
        return;
    size_t before = out->count;
    uint32_t name_at;
    for (uint64_t call_offset; find_inlined(&entry, offset, &name_at, &call_offset);
         offset = call_offset) {
        struct go_place place = place_at(&entry, name_at, offset);
        place.is_inlined = true;
        if (!*place.function || call_offset >= entry.end ||
            out->count - before == GO_INLINED_LIMIT) {
            /* The line would be another function's. */
            out->count = before;
            place = place_at(&entry, entry.head.name_at, offset);
            *array_push(out) = (struct go_place){place.function, ""};
            return;
        }
        *array_push(out) = place;
    }
    struct go_place place = place_at(&entry, entry.head.name_at, offset);
    *array_push(out) = place;
}
