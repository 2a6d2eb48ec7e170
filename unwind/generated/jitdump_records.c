#include "unwind/generated/jitdump_records.h"

#include "proc/base/text.h"
#include "unwind/generated/jit_labels.h"
#include "unwind/generated/labels.h"

enum { DUMP_LOAD, DUMP_MOVE, DUMP_LINES, DUMP_CLOSE, DUMP_RULES };

struct dump_line {
    uint32_t offset;
    int32_t line;
    uint32_t file_at; /* in the function's details */
};

/* One block: the lines, and after them the files' names and the rules. */
struct details {
    uint32_t line_count, rules_at, rules_bytes, entry_at;
    struct dump_line lines[];
};

typedef ARRAY(struct dump_line) dump_lines;

static int by_offset(const void *a, const void *b)
{
    return COMPARE(((const struct dump_line *)a)->offset, ((const struct dump_line *)b)->offset);
}

/* V8 and LLVM add the length of the ELF header that `perf inject` will put before the code. */
static void shift_lines(dump_lines *lines, uint64_t code_bytes)
{
    enum { HEADER_BYTES = 0x40 };
    uint32_t shift = lines->count && lines->items[0].offset >= HEADER_BYTES ? HEADER_BYTES : 0;
    array_each (line, lines)
        line->offset -= shift;
    if (lines->count && array_last(lines)->offset > code_bytes)
        lines->count = 0;
}

/* Leaves `file_at` as a position in `files`. */
static void read_lines(const struct buffer *record, const struct indexed_function *function,
                       dump_lines *out, struct buffer *files)
{
    /* Stands for the same file as in the entry before. */
    static const char same_file[] = "\xff";
    struct cursor in = cursor_over(record->data, record->length);
    struct {
        uint64_t start, count;
    } head;
    struct {
        uint64_t address;
        int32_t line, column;
    } entry;
    if (!cursor_read(&in, &head, sizeof head) || head.start != function->start)
        return;
    size_t file_at = 0;
    while (out->count < head.count && cursor_read(&in, &entry, sizeof entry)) {
        const char *file = cursor_text(&in);
        bool is_same = files->length &&
                       (text_equal(file, same_file) || text_equal(file, files->data + file_at));
        if (!is_same) {
            file_at = files->length;
            buffer_append(files, file, strlen(file) + 1);
        }
        *array_push(out) = (struct dump_line){(uint32_t)(entry.address - head.start),
                                              entry.line > 0 ? entry.line : 0, (uint32_t)file_at};
    }
    if (in.failed)
        out->count = 0;
    array_sort(out, by_offset);
    shift_lines(out, function->end - function->start);
}

/* The rules are written as if they lay just after the code. */
static uint64_t rules_address(const struct indexed_function *function)
{
    return function->start + (function->end - function->start + 7) / 8 * 8;
}

/* The specification puts the index first, but V8 writes it last, and that is how perf reads it. */
static struct cursor read_rules(const struct buffer *record,
                                const struct indexed_function *function, uint32_t *entry_at)
{
    struct cursor in = cursor_over(record->data, record->length);
    struct {
        uint64_t bytes, index_bytes, mapped_bytes;
    } head;
    cursor_read(&in, &head, sizeof head);
    size_t length = head.bytes - head.index_bytes;
    const unsigned char *bytes = cursor_take(&in, length);
    ruled_functions listed = {0};
    bool is_covered = false;
    if (bytes)
        eh_frame_list_functions(bytes, length, rules_address(function), &listed);
    array_each (ruled, &listed) {
        if (ruled->start == function->start) {
            *entry_at = (uint32_t)(ruled->entry_address - rules_address(function));
            is_covered = true;
        }
    }
    array_free(&listed);
    return cursor_over(bytes, is_covered ? length : 0);
}

static void attach_details(struct dump_contents *contents, struct indexed_function *function)
{
    dump_lines lines = {0};
    AUTO_BUFFER struct buffer files = {0};
    AUTO_BUFFER struct buffer block = {0};
    struct details head = {0};
    read_lines(&contents->lines, function, &lines, &files);
    struct cursor rules = read_rules(&contents->rules, function, &head.entry_at);
    size_t files_at = sizeof head + lines.count * sizeof *lines.items;
    head.line_count = (uint32_t)lines.count;
    head.rules_at = (uint32_t)(files_at + files.length);
    head.rules_bytes = (uint32_t)rules.left;
    buffer_append(&block, &head, sizeof head);
    array_each (line, &lines) {
        line->file_at += (uint32_t)files_at;
        buffer_append(&block, line, sizeof *line);
    }
    buffer_append(&block, buffer_text(&files), files.length);
    if (rules.left)
        buffer_append(&block, rules.at, rules.left);
    if (lines.count || rules.left)
        code_index_attach(&contents->index, function, block.data, block.length);
    array_free(&lines);
}

static bool load(struct dump_contents *contents, struct cursor in, double known_s)
{
    struct {
        uint32_t pid, tid;
        uint64_t mapped_at, start, bytes, number;
    } head;
    cursor_read(&in, &head, sizeof head);
    const char *name = cursor_text(&in);
    struct indexed_function *function =
        in.failed ? NULL : code_index_add(&contents->index, head.start, head.bytes, name, known_s);
    if (function)
        attach_details(contents, function);
    buffer_truncate(&contents->lines, 0);
    buffer_truncate(&contents->rules, 0);
    return function || (!in.failed && !head.bytes);
}

static bool move(struct code_index *index, struct cursor in, double known_s)
{
    struct {
        uint32_t pid, tid;
        uint64_t mapped_at, old_start, start, bytes, number;
    } head;
    if (!cursor_read(&in, &head, sizeof head))
        return false;
    code_index_move(index, head.old_start, head.start, head.bytes, known_s);
    return true;
}

bool dump_add_record(struct dump_contents *contents, uint32_t kind, struct cursor body,
                     double known_s)
{
    if (kind == DUMP_LOAD)
        return load(contents, body, known_s);
    if (kind == DUMP_MOVE)
        return move(&contents->index, body, known_s);
    if (kind == DUMP_LINES || kind == DUMP_RULES) {
        struct buffer *kept = kind == DUMP_LINES ? &contents->lines : &contents->rules;
        buffer_truncate(kept, 0);
        buffer_append(kept, body.at, body.left);
    }
    return true;
}

void dump_contents_clear(struct dump_contents *contents)
{
    code_index_clear(&contents->index, 0);
    buffer_deinit(&contents->lines);
    buffer_deinit(&contents->rules);
}

bool dump_find_rules(const struct indexed_function *function, struct loose_rules *out)
{
    const struct details *details = function->details;
    if (!details || !details->rules_bytes)
        return false;
    *out = (struct loose_rules){(const unsigned char *)details + details->rules_at,
                                details->rules_bytes, rules_address(function),
                                rules_address(function) + details->entry_at};
    return true;
}

const struct frame *dump_frame(const struct indexed_function *function, uint64_t address,
                               struct frame_pool *pool)
{
    const struct details *details = function->details;
    if (!details || !details->line_count)
        return label_frame(pool, function->name, NULL, 0);
    size_t after =
        bisect(i, 0, details->line_count, details->lines[i].offset <= address - function->start);
    const struct dump_line *line = &details->lines[after ? after - 1 : 0];
    const char *file = (const char *)details + line->file_at;
    const char *own_file = (const char *)details + details->lines[0].file_at;
    if (jit_label_is_julias(function->name) && strcmp(file, own_file) != 0)
        return label_frame(pool, function->name, own_file, 0);
    return label_frame(pool, function->name, file, after ? line->line : 0);
}
