/* CIME's baseline logs, cpl-tput.log and cpl-mem.log. */
#pragma once

#include "analyze/import/import_file.h"

/* A member of each summary that this reader makes. */
#define CIME_LINE "cime_line"

bool import_is_cime(const struct import_file *file);
MUST_CHECK struct error *import_cime(struct import_file *file);
