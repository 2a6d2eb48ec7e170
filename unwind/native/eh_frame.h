/* The table through which libunwind finds a function's rules in .eh_frame. */
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

/* An entry of the sorted table that finds a function's unwinding rules, as in .eh_frame_hdr. */
struct unwind_entry {
    int32_t start, rules;
};

struct unwind_table {
    const struct unwind_entry *entries;
    size_t count;
    uint64_t base; /* what the entries are relative to */
    bool is_owned; /* the entries were allocated */
};

/* Uses the linker's table, if it has the usual encoding. It lies at `address`, and within the
 * `length` bytes from `bytes` on. */
bool eh_frame_use_table(const unsigned char *bytes, size_t length, uint64_t address,
                        struct unwind_table *out);
/* Builds one, for a file that has none, as after `gcc -static`. */
struct unwind_table eh_frame_build_table(const unsigned char *elf_header, Elf_Data *section,
                                         uint64_t address);
