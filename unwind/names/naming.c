#include "unwind/names/naming.h"

#include <inttypes.h>

#include "proc/base/text.h"
#include "unwind/names/demangle.h"
#include "unwind/names/scopes.h"

struct symbol {
    uint64_t address, size;
    const char *name;
    int rank; /* among aliases, the lowest is the name that people know */
};

struct naming {
    ARRAY(struct symbol) symbols;
    struct scopes scopes;
    struct map known;  /* address to a position in `frames`, plus one */
    frame_list frames; /* each address's frames, and then NULL */
};

static int by_address(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(b->rank, a->rank);
}

/* Sorted once, since libdw's own look-up reads the whole table for every address. */
static void load_symbols(struct naming *naming, Dwfl_Module *source)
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
        *array_push(&naming->symbols) = (struct symbol){address, symbol.st_size, name, rank};
    }
    array_sort(&naming->symbols, by_address);
}

/* In a stripped file the nearest symbol is usually some other function's, so its size must fit. */
static const char *symbol_at(const struct naming *naming, uint64_t address, uint64_t function_start)
{
    size_t low = bisect(i, 0, naming->symbols.count, naming->symbols.items[i].address <= address);
    const struct symbol *symbol = low ? &naming->symbols.items[low - 1] : NULL;
    if (symbol && (address - symbol->address < symbol->size ||
                   (!symbol->size && symbol->address == function_start)))
        return symbol->name;
    return NULL;
}

static struct naming *naming_of(struct module *module)
{
    if (!module->naming) {
        module->naming = allocate(1, sizeof *module->naming);
        load_symbols(module->naming, module->symbols_source);
    }
    return module->naming;
}

const char *naming_symbol(struct module *module, uint64_t address)
{
    return symbol_at(naming_of(module), address, 0);
}

static void describe(struct frame_pool *pool, struct module *module, uint64_t address,
                     bool is_interpreter)
{
    struct naming *naming = module->naming;
    source_places places = {0};
    /* The interpreter's frames are seldom shown, and its debug information is slow to load. */
    if (is_interpreter)
        array_extend(&places, 1);
    else
        scopes_at(&naming->scopes, module->symbols_source, address, &places);
    uint64_t start = module_function_start(module, address);
    const char *symbol = symbol_at(naming, address, start);
    array_each (place, &places) {
        bool inlined = place != array_last(&places);
        const char *name = !inlined && symbol ? symbol : place->function;
        AUTO_FREE char *readable =
            name ? demangle(name)
                 : text_format("%s+0x%" PRIx64, module->name, start ? start : address);
        enum frame_kind kind = is_interpreter ? FRAME_INTERPRETER
                               : inlined      ? FRAME_INLINED
                                              : FRAME_NATIVE;
        *array_push(&naming->frames) = frames_intern(
            pool, (struct frame){readable, module->name, place->file, place->line, 0, kind});
    }
    *array_push(&naming->frames) = NULL;
    array_free(&places);
}

static const struct frame *without_module(struct frame_pool *pool,
                                          const struct native_frame *native)
{
    const struct mapping *mapping = native->mapping;
    if (!*mapping->path)
        return frames_marker(pool, "[generated code]");
    const char *name = text_basename(mapping->path);
    AUTO_FREE char *function =
        text_format("%s+0x%" PRIx64, name, native->address - mapping->file_start);
    return frames_intern(pool, (struct frame){.function = function, .module = name});
}

void naming_append(struct frame_pool *pool, const struct native_frame *native, bool is_interpreter,
                   frame_list *out)
{
    struct module *module = native->mapping->module;
    if (!module || native->is_signal_return) {
        *array_push(out) = module ? frames_marker(pool, "[signal]") : without_module(pool, native);
        return;
    }
    struct naming *naming = naming_of(module);
    uint64_t address = native->address - native->mapping->bias, key = address << 1 | is_interpreter;
    size_t position = map_number(&naming->known, key);
    if (!position) {
        position = naming->frames.count + 1;
        map_set_number(&naming->known, key, position);
        describe(pool, module, address, is_interpreter);
    }
    for (const struct frame *const *frame = &naming->frames.items[position - 1]; *frame; frame++)
        *array_push(out) = *frame;
}
