/* A file that libdw has mapped. One that is overwritten in place changes under it, so what is read
 * there counts only if the file is found unchanged afterwards. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct file_stamp {
    uint64_t bytes, modified_ns;
};

struct mapped_file {
    int descriptor;
    struct file_stamp stamp;
};

enum file_state { FILE_UNCHANGED, FILE_DELETED, FILE_CHANGED };

/* It keeps a descriptor of its own. False if there is none to be had. */
bool mapped_file_init(struct mapped_file *file, int descriptor);
enum file_state mapped_file_state(const struct mapped_file *file);
void mapped_file_deinit(struct mapped_file *file);
