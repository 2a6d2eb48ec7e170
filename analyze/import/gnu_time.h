/* Logs that hold the text of GNU time -v, perhaps among other lines. */
#pragma once

#include "analyze/import/import_file.h"

bool import_is_gnu_time(const struct import_file *file);
MUST_CHECK struct error *import_gnu_time(struct import_file *file);
