/* The table through which libunwind finds a function's rules in .eh_frame. */
#pragma once

#include "unwind/native/module.h"

/* Uses the linker's table at `address`, if it has the usual encoding. */
bool eh_frame_use_table(struct module *module, uint64_t address);
/* Builds one, for a file that has none, as after `gcc -static`. */
void eh_frame_build_table(struct module *module, Elf_Data *section, uint64_t address);
