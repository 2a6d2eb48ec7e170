/* ReFrame's perflogs, with a header or in the form of ReFrame 3: a run for each test case. */
#pragma once

#include "analyze/import/import_file.h"

bool import_is_reframe(const struct import_file *file);
MUST_CHECK struct error *import_reframe(struct import_file *file);
