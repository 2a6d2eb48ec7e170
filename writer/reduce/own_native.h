/* Which native code is the user's: programs other than interpreters, shells and launchers, and the
 * libraries that were built with them. */
#pragma once

#include "writer/reduce/own_python.h"

/* Sets `is_own` in the native frames. `directory` is where the run began, or empty. */
void own_native_mark(const struct profile *profile, const struct own_python *python,
                     const char *directory);
/* Whether it is a library's code that was compiled into its caller, from headers. */
bool frame_is_library_template(const struct frame *frame);
