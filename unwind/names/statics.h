/* A module's static data, from the symbols in its own file. */
#pragma once

#include "unwind/unwinder.h"

/* As `list_statics` in unwind.h. */
void statics_list(struct unwinder *unwinder, pid_t pid, const struct code_mapping *code,
                  static_span_array *out);
