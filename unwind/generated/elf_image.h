/* Sections and symbols of an ELF file that is held in memory. None of it is trusted. */
#pragma once

#include <elf.h>

#include "proc/base/cursor.h"

struct elf_image {
    const unsigned char *bytes;
    size_t length;
    Elf64_Ehdr header;
    struct cursor section_names, symbols, symbol_names;
};

/* False unless it is for this machine. */
bool elf_image_init(struct elf_image *image, const void *bytes, size_t length);
/* These two give false past the last. */
bool elf_image_section(const struct elf_image *image, size_t number, Elf64_Shdr *out);
bool elf_image_symbol(const struct elf_image *image, size_t number, Elf64_Sym *out);
/* Empty unless it all lies within the file. */
struct cursor elf_image_contents(const struct elf_image *image, const Elf64_Shdr *section);
const char *elf_image_section_name(const struct elf_image *image, const Elf64_Shdr *section);
const char *elf_image_symbol_name(const struct elf_image *image, const Elf64_Sym *symbol);
bool elf_image_find_section(const struct elf_image *image, const char *name, Elf64_Shdr *out);
/* In an object that is not linked, a symbol's value is from the start of its section. */
uint64_t elf_image_address(const struct elf_image *image, const Elf64_Sym *symbol);
/* Of a variable of that size, even if it is local; or 0. */
uint64_t elf_image_variable(const struct elf_image *image, const char *name, size_t bytes);
