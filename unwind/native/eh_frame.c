#include "unwind/native/eh_frame.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "proc/base/cursor.h"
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

/* Whether a CIE's functions give their starts as compilers do: 32 bits, relative. */
static bool has_usual_encoding(const Dwarf_CIE *cie)
{
    struct cursor data = cursor_over(cie->augmentation_data, cie->augmentation_data_size);
    for (const char *letter = cie->augmentation; *letter; letter++) {
        if (*letter == 'R')
            return cursor_byte(&data) == (DW_EH_PE_pcrel | DW_EH_PE_sdata4);
        if (*letter == 'P')
            cursor_take(&data, (cursor_byte(&data) & 7) == DW_EH_PE_udata4 ? 4 : 8);
        else if (*letter == 'L')
            cursor_byte(&data);
    }
    return false;
}

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct unwind_entry *)a)->start,
                   ((const struct unwind_entry *)b)->start);
}

struct unwind_table eh_frame_build_table(const unsigned char *elf_header, Elf_Data *section,
                                         uint64_t address)
{
    ARRAY(struct unwind_entry) table = {0};
    struct map usual = {0};
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next;
         section && section->d_buf &&
         dwarf_next_cfi(elf_header, section, true, offset, &next, &entry) == 0;
         offset = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            if (has_usual_encoding(&entry.cie))
                map_set_number(&usual, offset, 1);
        } else if (map_number(&usual, entry.fde.CIE_pointer) &&
                   entry.fde.end - entry.fde.start >= 4) {
            int32_t relative;
            memcpy(&relative, entry.fde.start, sizeof relative);
            *array_push(&table) = (struct unwind_entry){
                (int32_t)(entry.fde.start - (const uint8_t *)section->d_buf + relative),
                (int32_t)offset};
        }
    }
    array_sort(&table, by_start);
    map_deinit(&usual);
    return (struct unwind_table){table.items, table.count, address, true};
}
