#include "unwind/names/symbols.h"

/* Of several names for one address the best comes last: a global one, then one with few leading
 * underscores, then a short one. */
static int by_address(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    if (a->address != b->address)
        return COMPARE(a->address, b->address);
    if (a->is_local != b->is_local)
        return a->is_local ? -1 : 1;
    size_t a_underscores = strspn(a->name, "_"), b_underscores = strspn(b->name, "_");
    if (a_underscores != b_underscores)
        return COMPARE(b_underscores, a_underscores);
    return COMPARE(strcspn(b->name, "@"), strcspn(a->name, "@"));
}

/* Sorted once, since libdw's own look-up reads the whole table for every address. */
void symbols_load(symbol_table *symbols, Dwfl_Module *source)
{
    int count = dwfl_module_getsymtab(source);
    for (int i = 0; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        GElf_Word section;
        const char *name =
            dwfl_module_getsym_info(source, i, &symbol, &address, &section, NULL, NULL);
        int type = name ? GELF_ST_TYPE(symbol.st_info) : STT_NOTYPE;
        if ((type != STT_FUNC && type != STT_GNU_IFUNC) || section == SHN_UNDEF || !*name)
            continue;
        bool is_local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL;
        *array_push(symbols) = (struct symbol){address, symbol.st_size, name, is_local};
    }
    array_sort(symbols, by_address);
}

/* In a stripped file the nearest symbol is usually some other function's, so its size must fit. */
const char *symbols_at(const symbol_table *symbols, uint64_t address, uint64_t function_start)
{
    size_t low = bisect(i, 0, symbols->count, symbols->items[i].address <= address);
    const struct symbol *symbol = low ? &symbols->items[low - 1] : NULL;
    if (symbol && (address - symbol->address < symbol->size ||
                   (!symbol->size && symbol->address == function_start)))
        return symbol->name;
    return NULL;
}
