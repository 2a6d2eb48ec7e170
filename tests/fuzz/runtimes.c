/* Fuzz targets for Go's tables and for --jit's notes. */
#include "tests/fuzz/targets.h"

#include "sampler/jit/leftovers.h"
#include "unwind/go/program.h"

static void ask_everywhere(struct go_table table)
{
    enum { CODE_BYTES = 256, STRIDE_BYTES = 7 };
    go_places places = {0};
    for (uint64_t offset = 0; offset < CODE_BYTES; offset += STRIDE_BYTES) {
        struct go_function function;
        if (go_find_function(&table, offset, &function) &&
            (offset < function.start || offset >= function.end))
            abort();
        go_find_places(&table, offset, &places);
    }
    array_each (place, &places)
        if (strlen(place->function) > table.bytes.left || strlen(place->file) > table.bytes.left)
            abort();
    array_free(&places);
}

/* The input is a program's file, and also a bare table. */
void fuzz_go(const struct buffer *input)
{
    struct cursor bytes = cursor_over(input->data, input->length);
    struct go_program program = go_program_find(bytes);
    if (program.state == GO_READABLE)
        ask_everywhere(go_program_table(&program, bytes));
    ask_everywhere((struct go_table){bytes, bytes});
}

/* It is only read. Nothing is removed. */
void fuzz_jit_note(const struct buffer *input)
{
    struct leftovers leftovers;
    leftovers_init(&leftovers, cursor_over(input->data, input->length), 0);
    leftovers_deinit(&leftovers);
}
