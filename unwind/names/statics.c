#include "unwind/names/statics.h"

#include "proc/base/clock.h"
#include "unwind/names/demangle.h"

enum { SMALLEST_ARRAY_BYTES = 64 << 10, LARGE_REST_BYTES = 1 << 20 };

/* Straight from the image, since libdw's handle may be in use on a thread that loads names. */
static bool read_section(const struct module *module, size_t index, Elf64_Shdr *header,
                         struct cursor *contents)
{
    Elf64_Ehdr file;
    struct cursor in = cursor_over(module->image, module->image_size);
    if (!cursor_read(&in, &file, sizeof file) || index >= file.e_shnum)
        return false;
    in = cursor_over(module->image, module->image_size);
    cursor_take(&in, file.e_shoff + index * sizeof *header);
    if (!cursor_read(&in, header, sizeof *header))
        return false;
    in = cursor_over(module->image, module->image_size);
    cursor_take(&in, header->sh_offset);
    const void *bytes = cursor_take(&in, header->sh_size);
    *contents = cursor_over(bytes, in.failed ? 0 : header->sh_size);
    return true;
}

static void add_symbols(struct frame_pool *pool, struct module *module, struct cursor symbols,
                        struct cursor names)
{
    for (Elf64_Sym symbol; cursor_read(&symbols, &symbol, sizeof symbol);) {
        if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx == SHN_UNDEF ||
            symbol.st_size < SMALLEST_ARRAY_BYTES)
            continue;
        struct cursor at = names;
        cursor_take(&at, symbol.st_name);
        const char *name = cursor_text(&at);
        if (at.failed || !*name)
            continue;
        AUTO_FREE char *readable = demangle(name);
        const struct frame *frame =
            frames_intern(pool, (struct frame){readable, module->name, .kind = FRAME_NATIVE,
                                               .path = module->path});
        *array_push(&module->arrays) =
            (struct static_span){symbol.st_value, symbol.st_value + symbol.st_size, frame};
    }
}

/* Of several names for one address, the longest array's comes first, and then the plainest. */
static int by_start(const void *left, const void *right)
{
    const struct static_span *a = left, *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    if (a->end != b->end)
        return COMPARE(b->end, a->end);
    return COMPARE(strlen(a->frame->function), strlen(b->frame->function));
}

static void load_arrays(struct frame_pool *pool, struct module *module)
{
    Elf64_Shdr header, names_header;
    struct cursor symbols, names;
    module->has_arrays = true;
    for (size_t i = 0; read_section(module, i, &header, &symbols); i++)
        if ((header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM) &&
            read_section(module, header.sh_link, &names_header, &names))
            add_symbols(pool, module, symbols, names);
    array_sort(&module->arrays, by_start);
}

static void add_span(const struct mapping *mapping, struct static_span span, static_span_array *out)
{
    if (span.end > span.start)
        *array_push(out) =
            (struct static_span){span.start + mapping->bias, span.end + mapping->bias, span.frame};
}

/* What lies between the named arrays is worth the module's name only if there is much of it. */
static void add_rest(struct frame_pool *pool, const struct mapping *mapping, uint64_t start,
                     uint64_t end, static_span_array *out)
{
    struct frame frame = {STATIC_DATA_REMARK, mapping->module->name, .kind = FRAME_MARKER};
    bool is_large = end >= start + LARGE_REST_BYTES;
    add_span(mapping,
             (struct static_span){start, end, is_large ? frames_intern(pool, frame) : NULL}, out);
}

static void add_segment(struct frame_pool *pool, const struct mapping *mapping,
                        const struct segment *segment, static_span_array *out)
{
    uint64_t from = segment->address, end = from + segment->memory_size;
    array_each (array, &mapping->module->arrays) {
        if (array->start < from || array->end > end || array->end <= array->start)
            continue;
        add_rest(pool, mapping, from, array->start, out);
        add_span(mapping, *array, out);
        from = array->end;
    }
    add_rest(pool, mapping, from, end, out);
}

void statics_list(struct unwinder *unwinder, pid_t pid, const struct code_mapping *code,
                  static_span_array *out)
{
    struct mapping mapping = {.start = code->start,
                              .end = code->end,
                              .file_start = code->file_start,
                              .path = code->path,
                              .file_offset = code->file_offset,
                              .inode = code->inode,
                              .known_s = clock_now()};
    module_cache_resolve(&unwinder->module_cache, pid, &mapping);
    struct module *module = mapping.module;
    if (!module)
        return;
    module->use.mappings--;
    if (!module->has_arrays)
        load_arrays(&unwinder->pool, module);
    if (!module_is_intact(module))
        return;
    array_each (segment, &module->segments)
        if (segment->writable)
            add_segment(&unwinder->pool, &mapping, segment, out);
}
