/* Every source of series. */
#pragma once

#include "sampler/sources/source.h"

/* Ends with NULL. */
extern const struct source *const source_table[];
