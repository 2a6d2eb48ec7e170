#include "unwind/generated/elf_image.h"

#include "proc/base/text.h"
#include "unwind/arch/arch.h"

static struct cursor from(struct cursor whole, uint64_t offset)
{
    cursor_take(&whole, offset);
    return whole;
}

static const char *text_at(struct cursor texts, uint64_t offset)
{
    texts = from(texts, offset);
    return cursor_text(&texts);
}

bool elf_image_section(const struct elf_image *image, size_t number, Elf64_Shdr *out)
{
    struct cursor table = from(cursor_over(image->bytes, image->length), image->header.e_shoff);
    struct cursor entry = from(table, number * sizeof *out);
    return cursor_read(&entry, out, sizeof *out) && number < image->header.e_shnum;
}

bool elf_image_symbol(const struct elf_image *image, size_t number, Elf64_Sym *out)
{
    struct cursor entry = from(image->symbols, number * sizeof *out);
    return cursor_read(&entry, out, sizeof *out);
}

struct cursor elf_image_contents(const struct elf_image *image, const Elf64_Shdr *section)
{
    struct cursor rest = from(cursor_over(image->bytes, image->length), section->sh_offset);
    const void *bytes = cursor_take(&rest, section->sh_size);
    return cursor_over(bytes ? bytes : image->bytes, bytes ? section->sh_size : 0);
}

static struct cursor numbered_contents(const struct elf_image *image, size_t number)
{
    Elf64_Shdr section;
    return elf_image_section(image, number, &section) ? elf_image_contents(image, &section)
                                                      : cursor_over(image->bytes, 0);
}

bool elf_image_init(struct elf_image *image, const void *bytes, size_t length)
{
    struct cursor in = cursor_over(bytes, length);
    *image = (struct elf_image){bytes, length, .symbols = cursor_over(bytes, 0)};
    const Elf64_Ehdr *header = &image->header;
    if (!cursor_read(&in, &image->header, sizeof *header) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_machine != ARCH_ELF_MACHINE)
        return false;
    image->section_names = numbered_contents(image, header->e_shstrndx);
    Elf64_Shdr section;
    for (size_t i = 0; elf_image_section(image, i, &section); i++) {
        if (section.sh_type == SHT_SYMTAB) {
            image->symbols = elf_image_contents(image, &section);
            image->symbol_names = numbered_contents(image, section.sh_link);
        }
    }
    return true;
}

const char *elf_image_section_name(const struct elf_image *image, const Elf64_Shdr *section)
{
    return text_at(image->section_names, section->sh_name);
}

const char *elf_image_symbol_name(const struct elf_image *image, const Elf64_Sym *symbol)
{
    return text_at(image->symbol_names, symbol->st_name);
}

bool elf_image_find_section(const struct elf_image *image, const char *name, Elf64_Shdr *out)
{
    for (size_t i = 0; elf_image_section(image, i, out); i++)
        if (text_equal(elf_image_section_name(image, out), name))
            return true;
    return false;
}

uint64_t elf_image_address(const struct elf_image *image, const Elf64_Sym *symbol)
{
    Elf64_Shdr section;
    bool is_relative =
        image->header.e_type == ET_REL && elf_image_section(image, symbol->st_shndx, &section);
    return symbol->st_value + (is_relative ? section.sh_addr : 0);
}

uint64_t elf_image_variable(const struct elf_image *image, const char *name, size_t bytes)
{
    Elf64_Sym symbol;
    for (size_t i = 0; elf_image_symbol(image, i, &symbol); i++)
        if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_size == bytes &&
            symbol.st_shndx != SHN_UNDEF && text_equal(elf_image_symbol_name(image, &symbol), name))
            return symbol.st_value;
    return 0;
}
