#include "unwind/native/eh_frame.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "proc/base/map.h"

bool eh_frame_use_table(const unsigned char *bytes, size_t length, uint64_t address,
                        struct unwind_table *out)
{
    struct {
        unsigned char version, pointer_encoding, count_encoding, table_encoding;
        uint32_t pointer, count;
    } header;
    struct cursor in = cursor_over(bytes, length);
    if (!cursor_read(&in, &header, sizeof header))
        return false;
    bool usual = header.version == 1 && (header.pointer_encoding & 7) == DW_EH_PE_udata4 &&
                 header.count_encoding == DW_EH_PE_udata4 &&
                 header.table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4);
    const void *entries = cursor_take(&in, header.count * sizeof(struct unwind_entry));
    if (!usual || !entries || (uintptr_t)entries % _Alignof(struct unwind_entry))
        return false;
    *out = (struct unwind_table){entries, header.count, address};
    return true;
}

/* How many bytes a CIE's functions take to give their starts. 0 unless those are relative. */
static size_t start_bytes_of(const Dwarf_CIE *cie)
{
    struct cursor data = cursor_over(cie->augmentation_data, cie->augmentation_data_size);
    for (const char *letter = cie->augmentation; *letter; letter++) {
        unsigned encoding = strchr("RPL", *letter) ? cursor_byte(&data) : 0;
        if (*letter == 'P')
            cursor_take(&data, (encoding & 7) == DW_EH_PE_udata4 ? 4 : 8);
        if (*letter == 'R' && encoding == (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
            return sizeof(int32_t);
        if (*letter == 'R' && encoding == (DW_EH_PE_pcrel | DW_EH_PE_sdata8))
            return sizeof(int64_t);
    }
    return 0;
}

static uint64_t take_signed(struct cursor *in, size_t bytes)
{
    int32_t narrow;
    uint64_t wide;
    if (bytes == sizeof wide) {
        cursor_read(in, &wide, sizeof wide);
        return wide;
    }
    cursor_read(in, &narrow, sizeof narrow);
    return (uint64_t)(int64_t)narrow;
}

void eh_frame_list_functions(const void *bytes, size_t length, uint64_t address,
                             ruled_functions *out)
{
    static const unsigned char format[EI_NIDENT] = {
        [EI_CLASS] = ELFCLASS64, [EI_DATA] = ELFDATA2LSB};
    Elf_Data section = {.d_buf = (void *)bytes, .d_size = length};
    struct map start_bytes = {0};
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next;
         bytes && dwarf_next_cfi(format, &section, true, offset, &next, &entry) == 0;
         offset = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            if (start_bytes_of(&entry.cie))
                map_set_number(&start_bytes, offset, start_bytes_of(&entry.cie));
            continue;
        }
        size_t width = map_number(&start_bytes, entry.fde.CIE_pointer);
        struct cursor in = cursor_over(entry.fde.start, (size_t)(entry.fde.end - entry.fde.start));
        uint64_t field = address + (uint64_t)(entry.fde.start - (const uint8_t *)bytes);
        uint64_t start = field + take_signed(&in, width), code_bytes = take_signed(&in, width);
        if (width && !in.failed)
            *array_push(out) = (struct ruled_function){start, code_bytes, address + offset};
    }
    map_deinit(&start_bytes);
}

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct unwind_entry *)a)->start,
                   ((const struct unwind_entry *)b)->start);
}

struct unwind_table eh_frame_build_table(const Elf_Data *section, uint64_t address)
{
    ARRAY(struct unwind_entry) table = {0};
    ruled_functions listed = {0};
    if (section)
        eh_frame_list_functions(section->d_buf, section->d_size, address, &listed);
    array_each (ruled, &listed)
        *array_push(&table) = (struct unwind_entry){(int32_t)(ruled->start - address),
                                                    (int32_t)(ruled->entry_address - address)};
    array_free(&listed);
    array_sort(&table, by_start);
    return (struct unwind_table){table.items, table.count, address, true};
}

uint64_t eh_frame_take_code_bytes(struct cursor *entry)
{
    struct {
        int32_t common_entry, start, bytes;
    } head;
    cursor_read(entry, &head, sizeof head);
    return head.bytes > 0 ? (uint64_t)head.bytes : 0;
}

static void skip_operands(struct cursor *rules, unsigned code)
{
    /* A digit is that many bytes, `n` a number of any length, and `b` a block after its length. */
    static const char *const forms[] = {[DW_CFA_set_loc] = "4",
                                        [DW_CFA_advance_loc1] = "1",
                                        [DW_CFA_advance_loc2] = "2",
                                        [DW_CFA_advance_loc4] = "4",
                                        [DW_CFA_offset_extended] = "nn",
                                        [DW_CFA_restore_extended] = "n",
                                        [DW_CFA_undefined] = "n",
                                        [DW_CFA_same_value] = "n",
                                        [DW_CFA_register] = "nn",
                                        [DW_CFA_def_cfa] = "nn",
                                        [DW_CFA_def_cfa_register] = "n",
                                        [DW_CFA_def_cfa_offset] = "n",
                                        [DW_CFA_def_cfa_expression] = "b",
                                        [DW_CFA_expression] = "nb",
                                        [DW_CFA_offset_extended_sf] = "nn",
                                        [DW_CFA_def_cfa_sf] = "nn",
                                        [DW_CFA_def_cfa_offset_sf] = "n",
                                        [DW_CFA_val_offset] = "nn",
                                        [DW_CFA_val_offset_sf] = "nn",
                                        [DW_CFA_val_expression] = "nb",
                                        [DW_CFA_GNU_args_size] = "n",
                                        [DW_CFA_GNU_negative_offset_extended] = "nn"};
    const char *form = code < COUNT_OF(forms) ? forms[code] : NULL;
    if (code >= DW_CFA_offset && code < DW_CFA_restore)
        form = "n";
    for (; form && *form; form++) {
        uint64_t number = *form > '9' ? cursor_varint(rules) : (uint64_t)(*form - '0');
        if (*form != 'n')
            cursor_take(rules, number);
    }
}

void eh_frame_find_signing_marks(struct cursor entry, struct signing_marks *out)
{
    enum { NEGATE_STATE_WITH_PC = 0x2c, NEGATE_STATE = 0x2d };
    size_t length = entry.left;
    out->count = 0;
    if (!eh_frame_take_code_bytes(&entry))
        return;
    cursor_take(&entry, cursor_varint(&entry));
    while (entry.left && !entry.failed && out->count < COUNT_OF(out->offsets)) {
        unsigned code = cursor_byte(&entry);
        if (code == NEGATE_STATE || code == NEGATE_STATE_WITH_PC)
            out->offsets[out->count++] = (uint32_t)(length - entry.left - 1);
        skip_operands(&entry, code);
    }
}

void eh_frame_hide_signing_marks(const struct signing_marks *marks, uint64_t address,
                                 uint64_t *word)
{
    for (size_t i = 0; i < marks->count; i++) {
        uint64_t into = marks->rules_address + marks->offsets[i] - address;
        if (into < sizeof *word)
            ((unsigned char *)word)[into] = DW_CFA_nop;
    }
}
