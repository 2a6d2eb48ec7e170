/* Snakemake's benchmarks, as TSV or JSON lines: a run for each repeat. */
#pragma once

#include "analyze/import/import_file.h"

bool import_is_snakemake(const struct import_file *file);
MUST_CHECK struct error *import_snakemake(struct import_file *file);
