/* The executable mappings of a process. */
#pragma once

#include "proc/procfs.h"

struct code_mapping {
    uint64_t start, end, file_offset, inode;
    uint64_t file_start; /* where the same file's first page is mapped */
    char *path;          /* "[vdso]", or empty for generated code; without " (deleted)" */
};
typedef ARRAY(struct code_mapping) code_mapping_array;

void parse_maps(const char *text, code_mapping_array *out);
int read_maps(struct procfs *fs, struct task_id task, code_mapping_array *out);
void code_mappings_free(code_mapping_array *mappings);
