#include "unwind/names/symbols.h"

static int by_address(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(b->rank, a->rank);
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
        int rank = (GELF_ST_BIND(symbol.st_info) == STB_LOCAL) * 100000 +
                   (int)strspn(name, "_") * 10000 + (int)strcspn(name, "@");
        *array_push(symbols) = (struct symbol){address, symbol.st_size, name, rank};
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
