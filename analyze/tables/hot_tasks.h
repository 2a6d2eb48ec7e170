/* The table of `hot --by task`. */
#pragma once

#include "analyze/model/weights.h"

/* Text shows at most `shown` rows, or all for 0. */
void hot_tasks_add(const struct weights *weights, size_t shown, struct answer *answer);
