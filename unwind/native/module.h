/* One ELF program or library, shared by every process that maps it. Addresses here are the file's
 * own, before any load bias. */
#pragma once

#include <elfutils/libdwfl.h>
#include <stdatomic.h>

#include "proc/base/map.h"
#include "unwind/native/eh_frame.h"
#include "unwind/native/mapped_file.h"
#include "unwind/static_span.h"

struct segment {
    uint64_t address, offset, file_size, memory_size;
    bool executable, writable;
};

/* Its own, a debug file, and the file that dwz shares among those. */
enum { MODULE_FILE_LIMIT = 3 };

/* The cache's account of a module. */
struct module_use {
    uint64_t file_key, build_id_key; /* under which it is found, or 0 */
    unsigned mappings;               /* that point to it */
    pid_t last_pid;
    unsigned long last_call, last_round;
    bool is_reused; /* by a second process */
    unsigned walk_faults;
};

struct module {
    char *name, *path;
    struct module_use use;
    /* Once either is set, nothing more may be read from its files. */
    bool has_changed, is_closed;
    struct mapped_file files[MODULE_FILE_LIMIT];
    atomic_size_t file_count;
    Dwfl *session;
    Dwfl_Module *symbols_source; /* for unwind/names alone, which uses it on another thread */
    const unsigned char *image;
    unsigned char *build_id;
    uint64_t build_id_address, entry_address;
    size_t image_size, build_id_length;
    ARRAY(struct segment) segments;
    const Elf_Data *exports, *export_names; /* .dynsym and its strings, or NULL */
    struct unwind_table unwind_table;
    /* Made on first use. */
    struct naming *naming;
    struct interpreters *interpreters;
    static_span_array arrays; /* by address */
    bool has_arrays;
};

/* Takes over the descriptor. NULL if it is not an ELF file for this machine. `path` is where debug
 * files are looked for. */
struct module *module_open(int descriptor, const char *path);
/* Looks whether any of its files has been overwritten or truncated, and sets `has_changed`. */
bool module_is_intact(struct module *module);
/* Gives up its files and tables. With `trusts_libdw` false, what libdw holds is left to leak. */
void module_close(struct module *module, bool trusts_libdw);
/* Once it is closed. */
void module_free(struct module *module);
/* The file's bytes at an address, or NULL if there are not that many. */
const unsigned char *module_bytes(const struct module *module, uint64_t address, size_t length);
bool module_covers(const struct module *module, uint64_t address);
/* The start of the last function with unwinding rules at or below the address, or 0. */
uint64_t module_function_start(const struct module *module, uint64_t address);
/* That function's entry in .eh_frame, after the length, and in `entry_address` where that is. */
struct cursor module_function_rules(const struct module *module, uint64_t address,
                                    uint64_t *entry_address);
/* How much code those rules cover, or 0. */
uint64_t module_function_bytes(const struct module *module, uint64_t address);
bool module_has_rules(const struct module *module, uint64_t address);
/* The address of a symbol that the file exports, or 0. It loads no debug file. */
uint64_t module_symbol(const struct module *module, const char *name, uint64_t *size);
/* A name that it exports for an address, or NULL. */
const char *module_export_at(const struct module *module, uint64_t address);
