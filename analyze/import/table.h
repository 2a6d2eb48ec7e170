/* A table with a row for each run and a column for each metric. zstash's results are one too. */
#pragma once

#include "analyze/import/import_file.h"

bool import_is_zstash(const struct import_file *file);
MUST_CHECK struct error *import_zstash(struct import_file *file);
MUST_CHECK struct error *import_table(struct import_file *file);
