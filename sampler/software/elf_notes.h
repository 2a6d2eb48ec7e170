/* What an executable's notes say of it: its build id, and the package that some distributions name
 * there. */
#pragma once

#include "sampler/software/software.h"

/* Leaves `out` alone where the file says nothing. `path` must be of a regular file. */
void elf_notes_read(const char *path, struct software *out);
