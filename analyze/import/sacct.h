/* The output of Slurm's sacct, in columns or parsable: a run for each job and numbered step. */
#pragma once

#include "analyze/import/import_file.h"

bool import_is_sacct(const struct import_file *file);
MUST_CHECK struct error *import_sacct(struct import_file *file);
