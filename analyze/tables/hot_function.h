/* hot --function: who calls one function, and where its time goes. */
#pragma once

#include "analyze/model/weights.h"

MUST_CHECK struct error *hot_function_add(const struct request *request,
                                          const struct weights *weights, struct answer *answer);
