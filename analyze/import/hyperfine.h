/* hyperfine's exports: a run for each time in the JSON, or for each command in the CSV. */
#pragma once

#include "analyze/import/import_file.h"

bool import_is_hyperfine(const struct import_file *file);
MUST_CHECK struct error *import_hyperfine(struct import_file *file);
