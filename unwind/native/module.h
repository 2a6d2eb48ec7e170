/* One ELF program or library, shared by every process that maps it. Addresses here are the file's
 * own, before any load bias. Modules last as long as the sampler. */
#pragma once

#include <elfutils/libdwfl.h>

#include "proc/base/map.h"
#include "unwind/native/eh_frame.h"

struct segment {
    uint64_t address, offset, file_size, memory_size;
    bool executable;
};

struct module {
    char *name;
    Dwfl_Module *symbols_source; /* for unwind/names alone, which uses it on another thread */
    const unsigned char *image, *build_id;
    size_t image_size, build_id_length;
    ARRAY(struct segment) segments;
    const Elf_Data *exports, *export_names; /* .dynsym and its strings, or NULL */
    struct unwind_table unwind_table;
    /* Made on first use. */
    struct naming *naming;
    struct interpreter *interpreter;
};

/* Takes over the descriptor. NULL if it is not an ELF file for this machine. `path` is where debug
 * files are looked for. */
struct module *module_open(int descriptor, const char *path);
/* The file's bytes at an address, or NULL if there are not that many. */
const unsigned char *module_bytes(const struct module *module, uint64_t address, size_t length);
bool module_covers(const struct module *module, uint64_t address);
/* The start of the last function with unwinding rules at or below the address, or 0. */
uint64_t module_function_start(const struct module *module, uint64_t address);
/* The address of a symbol that the file exports, or 0. It loads no debug file. */
uint64_t module_symbol(const struct module *module, const char *name, uint64_t *size);
