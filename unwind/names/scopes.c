#include "unwind/names/scopes.h"

#include <dwarf.h>

enum { NESTING_LIMIT = 64 };

static void add_ranges(code_ranges *ranges, Dwarf_Die *entry)
{
    Dwarf_Addr base, start, end;
    /* Code that the linker discarded is left at address 0. */
    for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;)
        if (start && end > start)
            *array_push(ranges) = (struct code_range){start, end, *entry};
}

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct code_range *)a)->start, ((const struct code_range *)b)->start);
}

static int against_range(const void *address, const void *item)
{
    const struct code_range *range = item;
    uint64_t wanted = *(const uint64_t *)address;
    if (wanted < range->start)
        return -1;
    return wanted < range->end ? 0 : 1;
}

static struct code_range *range_at(const code_ranges *ranges, uint64_t address)
{
    return ranges->count ? bsearch(&address, ranges->items, ranges->count, sizeof *ranges->items,
                                   against_range)
                         : NULL;
}

__attribute__((noreturn)) static void on_no_memory(void)
{
    allocate_fail();
}

void scopes_deinit(struct scopes *scopes)
{
    for (size_t i = 0; i < scopes->functions.capacity; i++) {
        code_ranges *ranges = scopes->functions.slots[i].value.pointer;
        if (ranges)
            array_free(ranges);
    }
    map_free_values(&scopes->functions);
    array_free(&scopes->units);
}

void scopes_load(struct scopes *scopes, Dwfl_Module *module)
{
    scopes_index(scopes, dwfl_module_getdwarf(module, &scopes->bias));
}

/* libdw would use .debug_aranges, which clang does not write. */
void scopes_index(struct scopes *scopes, Dwarf *dwarf)
{
    /* Left to itself, libdw exits when memory runs out. */
    Dwarf *const files[] = {dwarf, dwarf ? dwarf_getalt(dwarf) : NULL};
    for (size_t i = 0; i < COUNT_OF(files) && files[i]; i++)
        dwarf_new_oom_handler(files[i], on_no_memory);
    Dwarf_Die entry;
    for (Dwarf_CU *unit = NULL;
         dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &entry, NULL) == 0;)
        add_ranges(&scopes->units, &entry);
    array_sort(&scopes->units, by_start);
}

static int add_function(Dwarf_Die *entry, void *ranges)
{
    add_ranges(ranges, entry);
    return DWARF_CB_OK;
}

/* Indexed once a unit: dwarf_getscopes walks the whole unit for every address. */
static struct code_range *function_at(struct scopes *scopes, Dwarf_Die *unit, uint64_t address)
{
    code_ranges *ranges = map_pointer(&scopes->functions, dwarf_dieoffset(unit));
    if (!ranges) {
        ranges = allocate(1, sizeof *ranges);
        dwarf_getfuncs(unit, add_function, ranges, 0);
        array_sort(ranges, by_start);
        map_set_pointer(&scopes->functions, dwarf_dieoffset(unit), ranges);
    }
    return range_at(ranges, address);
}

static bool enter_child_at(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
            dwarf_haspc(&child, address) > 0) {
            *scope = child;
            return true;
        }
    }
    return false;
}

static const char *name_of(Dwarf_Die *entry)
{
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(entry, DW_AT_linkage_name, &attribute));
    /* In C a linkage name is only some internal alias. */
    return name && name[0] == '_' && name[1] != '_' ? name : dwarf_diename(entry);
}

static const char *directory_of(Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
}

static struct source_place call_site(Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file, line = 0;
    Dwarf_Files *files;
    struct source_place place = {.directory = directory_of(unit)};
    dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line);
    place.line = (int)line;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) == 0 &&
        dwarf_getsrcfiles(unit, &files, NULL) == 0)
        place.file = dwarf_filesrc(files, file, NULL, NULL);
    return place;
}

void scopes_at(struct scopes *scopes, uint64_t address, source_places *out)
{
    address -= scopes->bias;
    struct source_place place = {0};
    struct code_range *unit = range_at(&scopes->units, address);
    Dwarf_Line *line = unit ? dwarf_getsrc_die(&unit->entry, address) : NULL;
    if (line && dwarf_lineno(line, &place.line) == 0) {
        place.file = dwarf_linesrc(line, NULL, NULL);
        place.directory = directory_of(&unit->entry);
    }
    struct code_range *function = unit ? function_at(scopes, &unit->entry, address) : NULL;
    if (function) {
        Dwarf_Die scope = function->entry, inlined[NESTING_LIMIT];
        size_t count = 0;
        while (count < NESTING_LIMIT && enter_child_at(&scope, address))
            if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
                inlined[count++] = scope;
        while (count--) {
            place.function = name_of(&inlined[count]);
            *array_push(out) = place;
            place = call_site(&unit->entry, &inlined[count]);
        }
        place.function = name_of(&function->entry);
    }
    *array_push(out) = place;
}
