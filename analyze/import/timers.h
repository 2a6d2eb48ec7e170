/* A model's own timers: CIME's timing profile, and GPTL's statistics. Each file is one run. */
#pragma once

#include "analyze/import/import_file.h"

bool import_is_timing_profile(const struct import_file *file);
MUST_CHECK struct error *import_timing_profile(struct import_file *file);
bool import_is_gptl(const struct import_file *file);
MUST_CHECK struct error *import_gptl(struct import_file *file);
