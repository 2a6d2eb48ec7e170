/* Where a Go program's file keeps its table of functions. No symbol is needed. */
#pragma once

#include "unwind/go/functions.h"

enum { GO_OLDEST_MINOR = 18, GO_NEWEST_MINOR = 26 };

/* Positions are in the file; the address is the file's own. */
struct go_program {
    enum { GO_ABSENT, GO_UNSUPPORTED, GO_READABLE } state;
    int minor_version; /* 0 if it is unknown */
    uint64_t code_address;
    uint64_t table_at, function_data_at;
};

struct go_program go_program_find(struct cursor file);
struct go_table go_program_table(const struct go_program *program, struct cursor file);
