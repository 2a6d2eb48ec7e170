#include "unwind/generated/gdb_object.h"

#include <math.h>

#include "proc/base/clock.h"
#include "proc/base/text.h"
#include "unwind/generated/elf_image.h"

struct gdb_object {
    ARRAY(uint64_t) starts;
    struct loose_rules rules;
    size_t bytes; /* that it keeps */
    /* Only if it has debug information, which is opened when it is first needed. */
    unsigned char *image;
    size_t image_bytes;
    bool is_opened;
    bool is_in_use; /* so it stays set after a fault in libdw, and that is not called again */
    Elf *elf;
    Dwarf *dwarf;
    struct scopes scopes;
};

struct details {
    struct gdb_object *object;
    uint64_t entry_address; /* of its rules, or 0 */
};

/* Only the copy that was loaded has its addresses filled in. */
static void read_rules(const struct code_process *process, const struct elf_image *image,
                       struct gdb_object *object, struct map *entries)
{
    Elf64_Shdr section;
    if (!elf_image_find_section(image, ".eh_frame", &section) || section.sh_size > image->length)
        return;
    unsigned char *bytes = allocate(section.sh_size + 1, 1);
    object->rules = (struct loose_rules){bytes, section.sh_size, section.sh_addr};
    object->bytes += section.sh_size;
    ruled_functions listed = {0};
    if (code_process_read(process, section.sh_addr, bytes, section.sh_size))
        eh_frame_list_functions(bytes, section.sh_size, section.sh_addr, &listed);
    array_each (ruled, &listed)
        if (ruled->entry_address)
            map_set_number(entries, ruled->start, ruled->entry_address);
    array_free(&listed);
}

static void add_functions(const struct elf_image *image, const struct map *entries,
                          struct gdb_object *object, struct gdb_functions *functions)
{
    Elf64_Sym symbol;
    for (size_t i = 0; elf_image_symbol(image, i, &symbol); i++) {
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
            continue;
        if (code_index_is_full(&functions->index))
            return;
        uint64_t start = elf_image_address(image, &symbol);
        struct indexed_function *function =
            code_index_add(&functions->index, start, symbol.st_size,
                           elf_image_symbol_name(image, &symbol), clock_now());
        if (!function)
            continue;
        struct details details = {object, map_number(entries, start)};
        code_index_attach(&functions->index, function, &details, sizeof details);
        *array_push(&object->starts) = start;
    }
}

static struct indexed_function *own_function(const struct gdb_object *object,
                                             const struct gdb_functions *functions, uint64_t start)
{
    struct indexed_function *function = code_index_find(&functions->index, start, INFINITY);
    return function && ((const struct details *)function->details)->object == object ? function
                                                                                     : NULL;
}

/* numba puts the function that it compiled first, and after it what that needs. */
static void note_loops(const struct gdb_object *object, struct gdb_functions *functions)
{
    uint64_t lowest = UINT64_MAX;
    array_each (start, &object->starts)
        lowest = *start < lowest ? *start : lowest;
    const struct indexed_function *first = own_function(object, functions, lowest);
    array_each (start, &object->starts) {
        const struct indexed_function *function = own_function(object, functions, *start);
        if (first && function)
            numba_note_loop(&functions->loops, function->name, first->name);
    }
}

static size_t relocated_bytes(uint64_t info)
{
    uint64_t type = ELF64_R_TYPE(info);
    if (type == R_X86_64_64 || type == R_AARCH64_ABS64)
        return sizeof(uint64_t);
    return type == R_X86_64_32 || type == R_AARCH64_ABS32 ? sizeof(uint32_t) : 0;
}

static void relocate_section(const struct elf_image *image, const Elf64_Shdr *relocations,
                             struct cursor target)
{
    struct cursor in = elf_image_contents(image, relocations);
    Elf64_Sym symbol;
    for (Elf64_Rela entry; cursor_read(&in, &entry, sizeof entry);) {
        struct cursor rest = target;
        cursor_take(&rest, entry.r_offset);
        void *place = (void *)cursor_take(&rest, relocated_bytes(entry.r_info));
        if (!place || !elf_image_symbol(image, ELF64_R_SYM(entry.r_info), &symbol))
            continue;
        /* One debug section points into another by an offset, even if that has been loaded. */
        uint64_t value = ELF64_ST_TYPE(symbol.st_info) == STT_SECTION &&
                                 relocated_bytes(entry.r_info) < sizeof value
                             ? 0
                             : elf_image_address(image, &symbol);
        value += (uint64_t)entry.r_addend;
        memcpy(place, &value, relocated_bytes(entry.r_info));
    }
}

static void open_debug_information(struct gdb_object *object)
{
    struct elf_image image;
    Elf64_Shdr section, target;
    object->is_opened = true;
    if (!object->image || !elf_image_init(&image, object->image, object->image_bytes))
        return;
    for (size_t i = 0; elf_image_section(&image, i, &section); i++)
        if (section.sh_type == SHT_RELA && elf_image_section(&image, section.sh_info, &target) &&
            text_after(elf_image_section_name(&image, &target), ".debug_"))
            relocate_section(&image, &section, elf_image_contents(&image, &target));
    elf_version(EV_CURRENT);
    object->elf = elf_memory((char *)object->image, object->image_bytes);
    object->dwarf = object->elf ? dwarf_begin_elf(object->elf, DWARF_C_READ, NULL) : NULL;
    scopes_index(&object->scopes, object->dwarf);
}

struct gdb_object *gdb_object_load(const struct code_process *process, uint64_t address,
                                   size_t length, struct gdb_functions *functions)
{
    AUTO_FREE unsigned char *bytes = allocate(length + 1, 1);
    struct elf_image image;
    if (!code_process_read(process, address, bytes, length) ||
        !elf_image_init(&image, bytes, length))
        return NULL;
    struct gdb_object *object = allocate(1, sizeof *object);
    struct map entries = {0};
    read_rules(process, &image, object, &entries);
    add_functions(&image, &entries, object, functions);
    map_deinit(&entries);
    note_loops(object, functions);
    if (elf_image_find_section(&image, ".debug_line", &(Elf64_Shdr){0})) {
        object->image = bytes;
        object->image_bytes = length;
        object->bytes += length;
        bytes = NULL;
    }
    functions->index.bytes += object->bytes;
    return object;
}

void gdb_object_unload(struct gdb_object *object, struct gdb_functions *functions)
{
    array_each (start, &object->starts) {
        struct indexed_function *function = own_function(object, functions, *start);
        if (function)
            code_index_remove(&functions->index, function, clock_now());
    }
    functions->index.bytes -= object->bytes;
    if (!object->is_in_use) {
        scopes_deinit(&object->scopes);
        dwarf_end(object->dwarf);
        elf_end(object->elf);
    }
    array_free(&object->starts);
    free((void *)object->rules.bytes);
    free(object->image);
    free(object);
}

bool gdb_object_rules(const struct indexed_function *function, struct loose_rules *out)
{
    const struct details *details = function->details;
    *out = details->object->rules;
    out->entry_address = details->entry_address;
    return details->entry_address;
}

void gdb_object_places(const struct indexed_function *function, uint64_t address,
                       source_places *out)
{
    struct gdb_object *object = ((const struct details *)function->details)->object;
    if (object->is_in_use) {
        array_extend(out, out->count + 1);
    } else {
        object->is_in_use = true;
        if (!object->is_opened)
            open_debug_information(object);
        scopes_at(&object->scopes, address, out);
        object->is_in_use = false;
    }
    array_last(out)->function = function->name;
}
