#include "proc/maps.h"

#include "proc/base/text.h"

#define DELETED " (deleted)"

static const char *skip_word(const char *text)
{
    text += strcspn(text, " \n");
    return text + strspn(text, " ");
}

void parse_maps(const char *text, code_mapping_array *out)
{
    uint64_t file_inode = 0, file_start = 0;
    for (const char *line = text, *end; *line; line = end + (*end != '\0')) {
        end = strchrnul(line, '\n');
        const char *permissions = skip_word(line), *offset = skip_word(permissions);
        const char *inode = skip_word(skip_word(offset)), *path = skip_word(inode);
        if (inode >= end || offset - permissions < 4)
            continue;
        char *dash;
        struct code_mapping mapping = {.start = strtoull(line, &dash, 16)};
        mapping.end = *dash == '-' ? strtoull(dash + 1, NULL, 16) : 0;
        mapping.file_offset = strtoull(offset, NULL, 16);
        mapping.inode = strtoull(inode, NULL, 10);
        if (mapping.inode != file_inode || !mapping.inode) {
            file_inode = mapping.inode;
            file_start = mapping.start - mapping.file_offset;
        }
        if (permissions[2] != 'x' || mapping.end <= mapping.start)
            continue;
        mapping.file_start = file_start;
        mapping.path = text_slice(path, (size_t)(end - path));
        if (text_ends_with(mapping.path, DELETED))
            mapping.path[strlen(mapping.path) - strlen(DELETED)] = '\0';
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

void code_mappings_free(code_mapping_array *mappings)
{
    array_each (mapping, mappings)
        free(mapping->path);
    array_free(mappings);
}
