/* The list of ELF objects that a compiler inside the job keeps for debuggers, as the chapter "JIT
 * Compilation Interface" of GDB's manual describes it. LLVM always keeps one for numba. It is read
 * while the job runs and may be changing it. */
#pragma once

#include "unwind/generated/code_table.h"

extern const struct code_reader gdb_list_reader;

/* Adds a list by the address of its __jit_debug_descriptor. The reader finds them itself. */
void gdb_list_add(void *table, uint64_t address);
