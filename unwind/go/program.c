#include "unwind/go/program.h"

#include <elf.h>

#include "proc/base/text.h"

/* The runtime's description of a module, in words. Its first two point to the table and its names.
 */
enum {
    WORD_BYTES = sizeof(uint64_t),
    CODE_WORD = 22,
    FUNCTION_DATA_WORD_1_18 = 38,
    FUNCTION_DATA_WORD_1_20 = 40,
};

struct elf_file {
    struct cursor bytes;
    ARRAY(Elf64_Shdr) sections;
    struct cursor section_names;
};

static struct cursor from(struct cursor bytes, uint64_t at)
{
    cursor_take(&bytes, at);
    return bytes;
}

static struct cursor contents(const struct elf_file *file, const Elf64_Shdr *section)
{
    struct cursor bytes = from(file->bytes, section->sh_offset);
    return cursor_over(bytes.at, section->sh_size <= bytes.left ? section->sh_size : 0);
}

static void read_sections(struct elf_file *file)
{
    enum { SECTION_LIMIT = 256 };
    Elf64_Ehdr header;
    struct cursor in = file->bytes;
    cursor_read(&in, &header, sizeof header);
    in = from(file->bytes, header.e_shoff);
    for (Elf64_Shdr section; file->sections.count < header.e_shnum &&
                             file->sections.count < SECTION_LIMIT &&
                             cursor_read(&in, &section, sizeof section);)
        *array_push(&file->sections) = section;
    if (header.e_shstrndx < file->sections.count)
        file->section_names = contents(file, &file->sections.items[header.e_shstrndx]);
}

/* `names` are separated by spaces. */
static const Elf64_Shdr *section_called(const struct elf_file *file, const char *names)
{
    array_each (section, &file->sections) {
        struct cursor name = from(file->section_names, section->sh_name);
        if (name.left && *name.at && text_in_list(cursor_text(&name), names))
            return section;
    }
    return NULL;
}

/* Past the end of the file, if it is not in it. */
static uint64_t position_of(const struct elf_file *file, uint64_t address)
{
    array_each (section, &file->sections)
        if (section->sh_type == SHT_PROGBITS && section->sh_flags & SHF_ALLOC &&
            address - section->sh_addr < section->sh_size)
            return section->sh_offset + (address - section->sh_addr);
    return UINT64_MAX;
}

static struct cursor relocations(const struct elf_file *file)
{
    const Elf64_Shdr *section = section_called(file, ".rela .rela.dyn");
    return section ? contents(file, section) : (struct cursor){0};
}

/* Some linkers leave a pointer blank, for the loader to fill in. */
static uint64_t pointer_at(const struct elf_file *file, uint64_t address)
{
    uint64_t pointer;
    struct cursor in = from(file->bytes, position_of(file, address));
    cursor_read(&in, &pointer, sizeof pointer);
    in = relocations(file);
    for (Elf64_Rela relocation; !pointer && cursor_read(&in, &relocation, sizeof relocation);)
        if (relocation.r_offset == address)
            return (uint64_t)relocation.r_addend;
    return pointer;
}

static int read_minor_version(const struct elf_file *file, const Elf64_Shdr *build_info)
{
    enum { FLAGS_AT = 15, FLAG_HAS_TEXTS = 2, TEXTS_AT = 32, LONGEST_MINOR = 1000 };
    struct cursor flags = from(contents(file, build_info), FLAGS_AT);
    struct cursor in = from(contents(file, build_info), TEXTS_AT);
    uint64_t length = cursor_varint(&in);
    const char *text = cursor_take(&in, length);
    if (!text || !(cursor_byte(&flags) & FLAG_HAS_TEXTS))
        return 0;
    AUTO_FREE char *version = text_slice(text, length);
    const char *rest = text_after(version, "go1.");
    long minor = rest ? strtol(rest, NULL, 10) : 0;
    return minor > 0 && minor < LONGEST_MINOR ? (int)minor : 0;
}

/* Whether `address`, which holds `first`, is that of the description. */
static bool try_description(const struct elf_file *file, uint64_t address, uint64_t first,
                            struct go_program *out)
{
    uint64_t table_at = position_of(file, first), names_at;
    if (!go_is_table(from(file->bytes, table_at), &names_at) ||
        pointer_at(file, address + WORD_BYTES) != first + names_at)
        return false;
    uint64_t data_word =
        out->minor_version < 20 ? FUNCTION_DATA_WORD_1_18 : FUNCTION_DATA_WORD_1_20;
    out->table_at = table_at;
    out->code_address = pointer_at(file, address + (uint64_t)CODE_WORD * WORD_BYTES);
    out->function_data_at = position_of(file, pointer_at(file, address + data_word * WORD_BYTES));
    return true;
}

static bool find_description(const struct elf_file *file, struct go_program *out)
{
    const Elf64_Shdr *data = section_called(file, ".go.module");
    if (!data && !(data = section_called(file, ".noptrdata")))
        return false;
    struct cursor in = contents(file, data);
    for (uint64_t address = data->sh_addr, word; cursor_read(&in, &word, sizeof word);
         address += sizeof word)
        if (word && try_description(file, address, word, out))
            return true;
    in = relocations(file);
    for (Elf64_Rela relocation; cursor_read(&in, &relocation, sizeof relocation);)
        if (relocation.r_offset - data->sh_addr < data->sh_size &&
            try_description(file, relocation.r_offset, (uint64_t)relocation.r_addend, out))
            return true;
    return false;
}

struct go_program go_program_find(struct cursor bytes)
{
    struct elf_file file = {bytes};
    struct go_program program = {GO_ABSENT};
    read_sections(&file);
    const Elf64_Shdr *build_info = section_called(&file, ".go.buildinfo");
    if (build_info)
        program.minor_version = read_minor_version(&file, build_info);
    bool is_known =
        program.minor_version >= GO_OLDEST_MINOR && program.minor_version <= GO_NEWEST_MINOR;
    if (build_info || section_called(&file, ".gopclntab"))
        program.state =
            is_known && find_description(&file, &program) ? GO_READABLE : GO_UNSUPPORTED;
    array_free(&file.sections);
    return program;
}

struct go_table go_program_table(const struct go_program *program, struct cursor file)
{
    return (struct go_table){from(file, program->table_at), from(file, program->function_data_at)};
}
