/* The mappings of a process, and the executable ones among them. */
#pragma once

#include "proc/procfs.h"

struct code_mapping {
    uint64_t start, end, file_offset, inode;
    uint64_t file_start; /* where the same file's first page is mapped */
    char *path;          /* "[vdso]", or empty for generated code; without " (deleted)" */
};
typedef ARRAY(struct code_mapping) code_mapping_array;

#define DELETED_SUFFIX " (deleted)"

/* One line of `maps`. The texts point into it. */
struct maps_line {
    uint64_t start, end, file_offset, device, inode;
    const char *permissions, *path;
    size_t path_length;
};

/* False for any other line, such as a figure in `smaps`. */
bool parse_maps_line(const char *text, const char *end, struct maps_line *out);
void parse_maps(const char *text, code_mapping_array *out);
int read_maps(struct procfs *fs, struct task_id task, code_mapping_array *out);
/* Where the program's code begins to run. 0 if that is unknown, and if the kernel started no
 * loader: then the program is static, or is the loader, with the real one as its argument. */
uint64_t read_program_entry(struct procfs *fs, struct task_id task);
void code_mappings_free(code_mapping_array *mappings);
