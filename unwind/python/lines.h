/* Finds an instruction's line in a code object's table, in any of CPython's three encodings. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The table may be long and lie in another process, so it comes a piece at a time. */
struct line_table {
    const unsigned char *at, *end;
    /* Sets `at` and `end` to the next piece, or returns false. */
    bool (*refill)(struct line_table *table);
};

/* `offset` is in bytes. Gives 0 for an instruction that has no line. */
int32_t python_line(unsigned minor, struct line_table *table, int32_t first_line, int64_t offset);
