#include "proc/maps.h"

#include <elf.h>

#include "proc/base/cursor.h"
#include "proc/base/text.h"

static const char *skip_word(const char *text)
{
    text += strcspn(text, " \n");
    return text + strspn(text, " ");
}

bool parse_maps_line(const char *text, const char *end, struct maps_line *out)
{
    const char *permissions = skip_word(text), *offset = skip_word(permissions);
    const char *device = skip_word(offset), *inode = skip_word(device), *path = skip_word(inode);
    if (inode >= end || offset - permissions < 4)
        return false;
    char *dash, *colon;
    *out = (struct maps_line){.start = strtoull(text, &dash, 16),
                              .file_offset = strtoull(offset, NULL, 16),
                              .device = strtoull(device, &colon, 16) << 32,
                              .inode = strtoull(inode, NULL, 10),
                              .permissions = permissions,
                              .path = path,
                              .path_length = (size_t)(end - path)};
    out->end = *dash == '-' ? strtoull(dash + 1, NULL, 16) : 0;
    out->device |= *colon == ':' ? strtoull(colon + 1, NULL, 16) : 0;
    return out->end > out->start;
}

void parse_maps(const char *text, code_mapping_array *out)
{
    uint64_t file_inode = 0, file_start = 0;
    for (const char *end; *text; text = end + (*end != '\0')) {
        end = strchrnul(text, '\n');
        struct maps_line line;
        if (!parse_maps_line(text, end, &line))
            continue;
        struct code_mapping mapping = {.start = line.start,
                                       .end = line.end,
                                       .file_offset = line.file_offset,
                                       .inode = line.inode};
        if (mapping.inode != file_inode || !mapping.inode) {
            file_inode = mapping.inode;
            file_start = mapping.start - mapping.file_offset;
        }
        if (line.permissions[2] != 'x')
            continue;
        mapping.file_start = file_start;
        mapping.path = text_slice(line.path, line.path_length);
        if (text_ends_with(mapping.path, DELETED_SUFFIX))
            mapping.path[strlen(mapping.path) - strlen(DELETED_SUFFIX)] = '\0';
        *array_push(out) = mapping;
    }
}

int read_maps(struct procfs *fs, struct task_id task, code_mapping_array *out)
{
    int code = procfs_read_list(fs, task, "maps", NULL);
    if (!code)
        parse_maps(fs->text.data, out);
    return code;
}

uint64_t read_program_entry(struct procfs *fs, struct task_id task)
{
    if (procfs_read(fs, task, "auxv", NULL) != 0)
        return 0;
    uint64_t entry = 0, loader = 0;
    struct cursor list = cursor_over(fs->text.data, fs->text.length);
    for (Elf64_auxv_t item; cursor_read(&list, &item, sizeof item);) {
        if (item.a_type == AT_ENTRY)
            entry = item.a_un.a_val;
        if (item.a_type == AT_BASE)
            loader = item.a_un.a_val;
    }
    return loader ? entry : 0;
}

void code_mappings_free(code_mapping_array *mappings)
{
    array_each (mapping, mappings)
        free(mapping->path);
    array_free(mappings);
}
