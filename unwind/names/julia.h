/* Julia's symbols, both in generated code and in the libraries that it compiles beforehand. */
#pragma once

#include <stdbool.h>

/* From "julia_align!_812" or "julia_alignNOT._812.2" to "align!", which is allocated. NULL for a
 * symbol of another form. One of C's may have this form too. */
char *julia_name(const char *symbol);
/* Whether it only converts the arguments of the function that it calls. */
bool julia_is_wrapper(const char *symbol);
