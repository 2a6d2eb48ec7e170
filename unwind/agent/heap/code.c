/* Where the code that was loaded at the start lies, and which of it is an allocator's. */
#include <link.h>
#include <string.h>

#include "unwind/agent/heap/heap.h"

enum { RANGE_LIMIT = 256 };

struct code_range program_code;
static struct code_range ranges[RANGE_LIMIT]; /* in order of address */
static size_t range_count;

static void insert(struct code_range range)
{
    size_t at = range_count++;
    for (; at && ranges[at - 1].start > range.start; at--)
        memcpy(&ranges[at], &ranges[at - 1], sizeof range);
    ranges[at] = range;
}

static int add_module(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    bool is_program = !range_count;
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) || range_count == RANGE_LIMIT)
            continue;
        struct code_range range = {info->dlpi_addr + segment->p_vaddr, segment->p_memsz};
        /* By name too, since a library that only passes calls on may stand in between. */
        range.is_allocator = (uintptr_t)allocator.malloc - range.start < range.length ||
                             (info->dlpi_name && heap_listed_allocator(info->dlpi_name));
        insert(range);
        if (is_program)
            program_code = range;
    }
    return 0;
}

void code_find(void)
{
    dl_iterate_phdr(add_module, NULL);
}

const struct code_range *code_at(uintptr_t address)
{
    for (size_t low = 0, high = range_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (address < ranges[middle].start)
            high = middle;
        else if (address - ranges[middle].start >= ranges[middle].length)
            low = middle + 1;
        else
            return &ranges[middle];
    }
    return NULL;
}

bool code_is_allocator(uintptr_t address)
{
    const struct code_range *range = code_at(address);
    return range && range->is_allocator;
}
