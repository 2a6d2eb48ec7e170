/* The git command that searches a step's range of commits. */
#pragma once

#include <stdbool.h>

#include "writer/json.h"

/* From a step's row. Allocated; NULL unless it has two different commits. `brief` cuts hashes. */
char *bisect_command(const json_t *step, bool brief);
