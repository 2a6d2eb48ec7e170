/* CIME's baseline logs, cpl-tput.log and cpl-mem.log. */
#pragma once

#include "analyze/import/import_file.h"

bool import_is_cime(const struct import_file *file);
MUST_CHECK struct error *import_cime(struct import_file *file);
