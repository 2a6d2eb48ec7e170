/* What a run's waiting was for: by reason, and by file. */
#pragma once

#include "analyze/model/weights.h"

void hot_waits_add(const struct request *request, const struct weights *weights,
                   struct answer *answer);
