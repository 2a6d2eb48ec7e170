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

static const struct unwind_entry *entry_for(const struct unwind_table *table, uint64_t address)
{
    size_t low =
        bisect(i, 0, table->count, table->base + (uint64_t)table->entries[i].start <= address);
    return low ? &table->entries[low - 1] : NULL;
}

uint64_t module_function_start(const struct module *module, uint64_t address)
{
    const struct unwind_entry *entry = entry_for(&module->unwind_table, address);
    return entry ? module->unwind_table.base + (uint64_t)entry->start : 0;
}

struct cursor module_function_rules(const struct module *module, uint64_t address,
                                    uint64_t *entry_address)
{
    const struct unwind_entry *entry = entry_for(&module->unwind_table, address);
    uint32_t length = 0;
    uint64_t at = entry ? module->unwind_table.base + (uint64_t)entry->rules : 0;
    const unsigned char *bytes = entry ? module_bytes(module, at, sizeof length) : NULL;
    if (bytes)
        memcpy(&length, bytes, sizeof length);
    *entry_address = at + sizeof length;
    bytes = module_bytes(module, *entry_address, length);
    return cursor_over(bytes, bytes ? length : 0);
}

uint64_t module_function_bytes(const struct module *module, uint64_t address)
{
    uint64_t entry_address;
    struct cursor rules = module_function_rules(module, address, &entry_address);
    return eh_frame_take_code_bytes(&rules);
}

bool module_has_rules(const struct module *module, uint64_t address)
{
    uint64_t start = module_function_start(module, address);
    return start && address - start < module_function_bytes(module, address);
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

const char *module_export_at(const struct module *module, uint64_t address)
{
    const Elf_Data *names = module->export_names;
    for (size_t i = 0; names && i < module->exports->d_size / sizeof(Elf64_Sym); i++) {
        const Elf64_Sym *symbol = (const Elf64_Sym *)module->exports->d_buf + i;
        if (symbol->st_value == address && symbol->st_name < names->d_size) {
            struct cursor name = cursor_over((const char *)names->d_buf + symbol->st_name,
                                             names->d_size - symbol->st_name);
            return cursor_text(&name);
        }
    }
    return NULL;
}

static void read_layout(struct module *module, Elf *elf)
{
    GElf_Phdr header;
    GElf_Ehdr file_header;
    uint64_t table_address = 0;
    module->entry_address = gelf_getehdr(elf, &file_header) ? file_header.e_entry : 0;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
        if (header.p_type == PT_LOAD)
            *array_push(&module->segments) =
                (struct segment){header.p_vaddr, header.p_offset,       header.p_filesz,
                                 header.p_memsz, header.p_flags & PF_X, header.p_flags & PF_W};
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
            eh_frame_build_table(elf_getdata(section, NULL), section_header.sh_addr);
}

static bool watch_file(struct module *module, int descriptor)
{
    bool is_watched = module->file_count < MODULE_FILE_LIMIT &&
                      mapped_file_init(&module->files[module->file_count], descriptor);
    if (is_watched)
        module->file_count++;
    return is_watched;
}

/* libdw finds debug files by build id and debuglink, and asks a debuginfod server only if the user
 * has set DEBUGINFOD_URLS. */
static int find_debug_file(Dwfl_Module *source, void **module, const char *name, Dwarf_Addr base,
                           const char *path, const char *link, GElf_Word checksum, char **found)
{
    int descriptor =
        dwfl_standard_find_debuginfo(source, module, name, base, path, link, checksum, found);
    if (descriptor >= 0)
        watch_file(*module, descriptor);
    return descriptor;
}

/* Takes over the descriptor. */
static Elf *open_elf(struct module *module, int descriptor, const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = find_debug_file};
    Dwfl *session = module->session =
        watch_file(module, descriptor) ? dwfl_begin(&callbacks) : NULL;
    Dwfl_Module *source = module->symbols_source =
        session ? dwfl_report_elf(session, module->name, path, descriptor, 0, true) : NULL;
    if (!source) {
        close(descriptor);
        return NULL;
    }
    void **own;
    dwfl_module_info(source, &own, NULL, NULL, NULL, NULL, NULL, NULL);
    *own = module;
    GElf_Addr bias = 0;
    GElf_Ehdr header;
    Elf *elf = dwfl_report_end(session, NULL, NULL) == 0 ? dwfl_module_getelf(source, &bias) : NULL;
    bool is_ours = elf && !bias && gelf_getehdr(elf, &header) &&
                   header.e_machine == ARCH_ELF_MACHINE && gelf_getclass(elf) == ELFCLASS64;
    return is_ours ? elf : NULL;
}

static void read_build_id(struct module *module)
{
    const unsigned char *bytes;
    int length = dwfl_module_build_id(module->symbols_source, &bytes, &module->build_id_address);
    if (length <= 0)
        return;
    module->build_id = memcpy(allocate((size_t)length, 1), bytes, (size_t)length);
    module->build_id_length = (size_t)length;
}

struct module *module_open(int descriptor, const char *path)
{
    struct module *module = allocate(1, sizeof *module);
    module->name = text_copy(text_basename(path));
    module->path = text_copy(path);
    Elf *elf = open_elf(module, descriptor, path);
    if (elf) {
        module->image = (const unsigned char *)elf_rawfile(elf, &module->image_size);
        read_layout(module, elf);
        read_build_id(module);
        find_exports(module, elf);
    }
    if (elf && module_is_intact(module))
        return module;
    module_close(module, true);
    module_free(module);
    return NULL;
}

bool module_is_intact(struct module *module)
{
    for (size_t i = 0; i < module->file_count && !module->has_changed; i++)
        module->has_changed = mapped_file_state(&module->files[i]) == FILE_CHANGED;
    if (module->has_changed || !module->build_id_address)
        return !module->has_changed;
    /* A copy may keep its source's date, and a file server may not have told us yet. */
    const unsigned char *note =
        module_bytes(module, module->build_id_address, module->build_id_length);
    module->has_changed = note && memcmp(note, module->build_id, module->build_id_length) != 0;
    return !module->has_changed;
}

void module_close(struct module *module, bool trusts_libdw)
{
    module->is_closed = true;
    while (module->file_count)
        mapped_file_deinit(&module->files[--module->file_count]);
    array_free(&module->segments);
    array_free(&module->arrays);
    if (module->unwind_table.is_owned)
        free((void *)module->unwind_table.entries);
    module->unwind_table = (struct unwind_table){0};
    module->exports = module->export_names = NULL;
    if (trusts_libdw)
        dwfl_end(module->session);
}

void module_free(struct module *module)
{
    free(module->build_id);
    free(module->name);
    free(module->path);
    free(module);
}
