/* Which Python code is the user's: whatever is not installed, and the package that a script belongs
 * to. */
#pragma once

#include "writer/reduce/profile.h"

/* Zeroed, it is empty. */
struct own_python {
    struct names scripts;  /* the files that Python was started with */
    struct names packages; /* installed, and yet the user's */
};

/* Sets `is_own` in the Python frames. */
void own_python_mark(const struct profile *profile, struct own_python *out);
/* The same in those that numba compiled, after any other native frames have been marked. */
void own_python_mark_numba(const struct profile *profile, const struct own_python *own);
/* For a Python file or an extension module. */
bool own_python_has_file(const struct own_python *own, const char *path);
void own_python_deinit(struct own_python *own);
