/* The table through which libunwind finds a function's rules in .eh_frame, and what else is read
 * from there. */
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

#include "proc/base/array.h"
#include "proc/base/cursor.h"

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
struct unwind_table eh_frame_build_table(const Elf_Data *section, uint64_t address);

struct ruled_function {
    uint64_t start, bytes, entry_address;
};
typedef ARRAY(struct ruled_function) ruled_functions;

/* Appends the functions of an .eh_frame that lies at `address`, if their starts are relative. */
void eh_frame_list_functions(const void *bytes, size_t length, uint64_t address,
                             ruled_functions *out);

/* Reads the head of a function's entry, which follows its length. 0 if its encoding is unusual. */
uint64_t eh_frame_take_code_bytes(struct cursor *entry);

/* The rules that say that a return address is now signed, or no longer. Before 1.7, libunwind takes
 * them for SPARC's, which have the same code. They can be hidden, since every address is stripped.
 */
struct signing_marks {
    uint64_t rules_address;
    size_t count;
    uint32_t offsets[256]; /* from that address */
};

void eh_frame_find_signing_marks(struct cursor entry, struct signing_marks *out);
/* In a word that was read from `address`. */
void eh_frame_hide_signing_marks(const struct signing_marks *marks, uint64_t address,
                                 uint64_t *word);
