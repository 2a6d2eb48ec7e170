#include "unwind/r/source.h"

enum {
    INSTRUCTION_BYTES = 8,
    LOCATION_TABLES = 2, /* the last constants of bytecode, for expressions and for srcrefs */
    ENGINE_REACH_BYTES = 2048,
    SEARCH_WORDS = 64,
};

struct r_span r_span_of(struct r_heap *heap, uint64_t srcref)
{
    struct r_node node = r_read_node(heap, srcref);
    uint64_t file = r_type_of(&node) == R_INTEGERS ? r_attribute(heap, &node, "srcfile") : 0;
    int32_t numbers[3]; /* first line, first byte, last line */
    if (!file || !r_items(heap, srcref, R_INTEGERS, 0, 3, numbers) || numbers[0] <= 0)
        return (struct r_span){0};
    return (struct r_span){file, numbers[0], numbers[2]};
}

struct r_span r_span_at(struct r_heap *heap, struct r_place place)
{
    if (!place.bytecode)
        return r_span_of(heap, place.srcref);
    struct r_node node = r_read_node(heap, place.bytecode);
    uint64_t constants = r_type_of(&node) == R_BYTECODE ? node.bytecode.constants : 0;
    uint64_t count = r_read_node(heap, constants).vector.length, tables[LOCATION_TABLES];
    if (!r_items(heap, constants, R_LIST, count - LOCATION_TABLES, LOCATION_TABLES, tables))
        return (struct r_span){0};
    struct r_span span = {0};
    for (int i = LOCATION_TABLES - 1; i >= 0 && !span.file; i--) {
        uint32_t index;
        uint64_t srcref;
        if (r_items(heap, tables[i], R_INTEGERS, place.offset, 1, &index) &&
            r_items(heap, constants, R_LIST, index, 1, &srcref))
            span = r_span_of(heap, srcref);
    }
    return span;
}

struct file_variables {
    uint64_t name, folder;
};

static bool note_file_variable(struct r_heap *heap, const struct r_node *cell, void *context)
{
    struct file_variables *found = context;
    char variable[R_NAME_BYTES] = "";
    r_append(heap, cell->pair.tag, variable, sizeof variable);
    if (r_text_equal(variable, "filename"))
        found->name = cell->pair.value;
    if (r_text_equal(variable, "wd"))
        found->folder = cell->pair.value;
    return found->name && found->folder;
}

void r_file_name(struct r_heap *heap, uint64_t file, char out[R_FILE_BYTES])
{
    struct file_variables found = {0};
    char name[R_FILE_BYTES] = "";
    *out = '\0';
    r_find_binding(heap, file, note_file_variable, &found);
    /* parse(text = ) calls its file <text>. */
    if (!r_append(heap, found.name, name, sizeof name) || *name == '<')
        return;
    if (*name != '/' && *name != '~' && r_append(heap, found.folder, out, R_FILE_BYTES))
        r_text_append(out, R_FILE_BYTES, "/");
    if (r_text_length(out) + r_text_length(name) >= R_FILE_BYTES)
        *out = '\0';
    r_text_append(out, R_FILE_BYTES, name);
}

struct r_place r_bytecode_place(struct r_heap *heap, uint64_t bytecode, uint64_t counter)
{
    struct r_node node = r_read_node(heap, bytecode);
    if (r_type_of(&node) != R_BYTECODE)
        return (struct r_place){0};
    uint64_t code_bytes = r_read_node(heap, node.bytecode.code).vector.length * sizeof(int32_t);
    uint64_t into = r_word(heap, counter) - node.bytecode.code - R_VECTOR_HEADER_BYTES;
    if (into >= code_bytes)
        return (struct r_place){0};
    return (struct r_place){.bytecode = bytecode, .offset = into / INSTRUCTION_BYTES};
}

/* No other variable holds bytecode, and is followed by a pointer to a pointer into its code. */
uint64_t r_find_engine(struct r_heap *heap, uint64_t near, uint64_t bytecode)
{
    uint64_t words[SEARCH_WORDS + 1], start = near - near % sizeof *words - ENGINE_REACH_BYTES;
    for (size_t into = 0; into < 2 * ENGINE_REACH_BYTES; into += SEARCH_WORDS * sizeof *words) {
        size_t count = r_fetch(heap, start + into, words, sizeof words) / sizeof *words;
        for (size_t i = 0; i + 1 < count; i++)
            if (words[i] == bytecode && r_bytecode_place(heap, bytecode, words[i + 1]).bytecode)
                return start + into + i * sizeof *words;
    }
    return 0;
}
