/* Nextflow's trace: a run for each task. */
#pragma once

#include "analyze/import/import_file.h"

bool import_is_nextflow(const struct import_file *file);
MUST_CHECK struct error *import_nextflow(struct import_file *file);
