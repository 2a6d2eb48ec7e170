#include "unwind/native/module.h"

#include <gelf.h>
#include <unistd.h>

#include "proc/base/text.h"
#include "unwind/arch/arch.h"

const unsigned char *module_bytes(const struct module *module, uint64_t address, size_t length)
{
    array_each (segment, &module->segments) {
        uint64_t into = address - segment->address;
        if (into < segment->file_size && segment->offset + into <= module->image_size &&
            length <= module->image_size - (segment->offset + into))
            return module->image + segment->offset + into;
    }
    return NULL;
}

bool module_covers(const struct module *module, uint64_t address)
{
    array_each (segment, &module->segments)
        if (address - segment->address < segment->memory_size)
            return true;
    return false;
}

uint64_t module_function_start(const struct module *module, uint64_t address)
{
    const struct unwind_table *table = &module->unwind_table;
    size_t low =
        bisect(i, 0, table->count, table->base + (uint64_t)table->entries[i].start <= address);
    return low ? table->base + (uint64_t)table->entries[low - 1].start : 0;
}

static Elf_Scn *find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t strings;
    if (elf_getshdrstrndx(elf, &strings) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *found =
            gelf_getshdr(section, header) ? elf_strptr(elf, strings, header->sh_name) : NULL;
        if (found && text_equal(found, name))
            return section;
    }
    return NULL;
}

static void find_exports(struct module *module, Elf *elf)
{
    GElf_Shdr header;
    Elf_Scn *section = find_section(elf, ".dynsym", &header);
    const Elf_Data *symbols = section ? elf_getdata(section, NULL) : NULL;
    const Elf_Data *names = symbols ? elf_getdata(elf_getscn(elf, header.sh_link), NULL) : NULL;
    if (names && names->d_buf && symbols->d_type == ELF_T_SYM && symbols->d_buf) {
        module->exports = symbols;
        module->export_names = names;
    }
}

uint64_t module_symbol(const struct module *module, const char *name, uint64_t *size)
{
    const Elf_Data *names = module->export_names;
    size_t count = names ? module->exports->d_size / sizeof(Elf64_Sym) : 0,
           length = strlen(name) + 1;
    for (size_t i = 0; i < count; i++) {
        const Elf64_Sym *symbol = (const Elf64_Sym *)module->exports->d_buf + i;
        if (symbol->st_shndx != SHN_UNDEF && symbol->st_name + length <= names->d_size &&
            memcmp((const char *)names->d_buf + symbol->st_name, name, length) == 0) {
            if (size)
                *size = symbol->st_size;
            return symbol->st_value;
        }
    }
    return 0;
}

static void read_layout(struct module *module, Elf *elf)
{
    GElf_Phdr header;
    uint64_t table_address = 0;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
        if (header.p_type == PT_LOAD)
            *array_push(&module->segments) =
                (struct segment){header.p_vaddr, header.p_offset, header.p_filesz, header.p_memsz,
                                 header.p_flags & PF_X};
        else if (header.p_type == PT_GNU_EH_FRAME)
            table_address = header.p_vaddr;
    }
    const unsigned char *table = table_address ? module_bytes(module, table_address, 0) : NULL;
    if (table && eh_frame_use_table(table, module->image_size - (size_t)(table - module->image),
                                    table_address, &module->unwind_table))
        return;
    GElf_Shdr section_header;
    Elf_Scn *section = find_section(elf, ".eh_frame", &section_header);
    if (section)
        module->unwind_table =
            eh_frame_build_table(module->image, elf_getdata(section, NULL), section_header.sh_addr);
}

struct module *module_open(int descriptor, const char *path)
{
    /* libdw finds debug files by build id and debuglink, and asks a debuginfod server only if the
     * user has set DEBUGINFOD_URLS. */
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo};
    Dwfl *session = dwfl_begin(&callbacks);
    Dwfl_Module *source =
        session ? dwfl_report_elf(session, text_basename(path), path, descriptor, 0, true) : NULL;
    if (!source)
        close(descriptor);
    GElf_Addr bias = 0, note_address;
    GElf_Ehdr header;
    Elf *elf = source && dwfl_report_end(session, NULL, NULL) == 0
                   ? dwfl_module_getelf(source, &bias)
                   : NULL;
    if (!elf || bias || !gelf_getehdr(elf, &header) || header.e_machine != ARCH_ELF_MACHINE ||
        gelf_getclass(elf) != ELFCLASS64) {
        dwfl_end(session);
        return NULL;
    }
    struct module *module = allocate(1, sizeof *module);
    *module = (struct module){.name = text_copy(text_basename(path)), .symbols_source = source};
    module->image = (const unsigned char *)elf_rawfile(elf, &module->image_size);
    int length = dwfl_module_build_id(source, &module->build_id, &note_address);
    module->build_id_length = length > 0 ? (size_t)length : 0;
    read_layout(module, elf);
    find_exports(module, elf);
    return module;
}
