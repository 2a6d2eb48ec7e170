#include "sampler/heap/regions.h"

#include "proc/base/text.h"

enum {
    LARGEST_GUARD_BYTES = 1 << 20,
    LARGE_DATA_BYTES = 64 << 10,
    ARENA_ALIGNMENT = 64 << 20, /* of glibc's heaps for other threads */
};

/* What the lines so far say about the next. */
struct context {
    struct maps_line previous;
    struct maps_line code; /* the last that was executable and of a file */
    uint64_t file_start;
    uint64_t listed_code; /* the start of the last that was added to `with_statics` */
};

static bool path_starts_with(const struct maps_line *line, const char *prefix)
{
    return line->path_length >= strlen(prefix) && text_after(line->path, prefix);
}

static bool is_of_module(const struct context *context, const struct maps_line *line)
{
    return line->inode && line->inode == context->code.inode &&
           line->device == context->code.device;
}

static bool follows_guard(const struct context *context, const struct maps_line *line)
{
    const struct maps_line *guard = &context->previous;
    return guard->end == line->start && !guard->inode && text_after(guard->permissions, "---") &&
           guard->end - guard->start <= LARGEST_GUARD_BYTES && line->start % ARENA_ALIGNMENT;
}

static enum heap_kind kind_of(const struct context *context, const struct maps_line *line)
{
    if (is_of_module(context, line))
        return HEAP_STATIC;
    if (line->inode && !path_starts_with(line, "/dev/zero"))
        return HEAP_MAPPED_FILES;
    if (path_starts_with(line, "[heap]"))
        return HEAP_KEPT;
    if (path_starts_with(line, "[stack") || follows_guard(context, line))
        return HEAP_THREAD_STACKS;
    return HEAP_UNATTRIBUTED;
}

/* Data that starts as zeros is an anonymous mapping, right after the module's last. */
static void note_statics(struct context *context, const struct maps_line *line, struct regions *out)
{
    const struct maps_line *code = &context->code;
    bool is_data =
        is_of_module(context, line) || (!line->inode && line->start == context->previous.end &&
                                        is_of_module(context, &context->previous));
    if (!is_data || line->permissions[1] != 'w' || line->end - line->start < LARGE_DATA_BYTES ||
        context->listed_code == code->start)
        return;
    context->listed_code = code->start;
    char *path = text_slice(code->path, code->path_length);
    if (text_ends_with(path, DELETED_SUFFIX))
        path[strlen(path) - strlen(DELETED_SUFFIX)] = '\0';
    *array_push(&out->with_statics) = (struct code_mapping){
        code->start, code->end, code->file_offset, code->inode, context->file_start, path};
}

static void add_line(struct context *context, const struct maps_line *line, struct regions *out)
{
    if (line->inode && line->inode != context->previous.inode && !line->file_offset)
        context->file_start = line->start;
    if (line->inode && line->permissions[2] == 'x')
        context->code = *line;
    note_statics(context, line, out);
    struct region region = {line->start, line->end, kind_of(context, line),
                            path_starts_with(line, "/anon_hugepage")};
    if (line->permissions[3] != 'p' || line->permissions[1] != 'w')
        return;
    /* The loader writes to the part before a module's data, and then protects it. */
    const struct maps_line *before = &context->previous;
    if (region.kind == HEAP_STATIC && is_of_module(context, before) && before->end == line->start &&
        text_after(before->permissions, "r--p"))
        region.start = before->start;
    *array_push(&out->list) = region;
}

void regions_parse(const char *maps, struct regions *out)
{
    struct context context = {.previous.permissions = ""};
    for (const char *end; *maps; maps = end + (*end != '\0')) {
        end = strchrnul(maps, '\n');
        struct maps_line line;
        /* The file is read in pieces while the process runs, so a line may go back. */
        if (!parse_maps_line(maps, end, &line) || line.start < context.previous.end)
            continue;
        add_line(&context, &line, out);
        context.previous = line;
    }
}

void regions_mark_malloc(struct regions *regions, struct map *malloc_places)
{
    struct map mapped = {0};
    struct region *list = regions->list.items;
    for (size_t i = 0; i < malloc_places->capacity; i++) {
        uint64_t address = malloc_places->slots[i].value.number;
        size_t at = address ? bisect(j, 0, regions->list.count, list[j].end <= address) : SIZE_MAX;
        if (at >= regions->list.count || list[at].start > address)
            continue;
        map_set_number(&mapped, malloc_places->slots[i].key, address);
        if (list[at].kind == HEAP_UNATTRIBUTED)
            list[at].kind = HEAP_KEPT;
    }
    map_deinit(malloc_places);
    *malloc_places = mapped;
}

void regions_deinit(struct regions *regions)
{
    array_free(&regions->list);
    code_mappings_free(&regions->with_statics);
}
