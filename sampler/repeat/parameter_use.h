/* Whether a battery's parameters reach what is timed, in the form that was meant. */
#pragma once

#include "sampler/options.h"
#include "sampler/repeat/cautions.h"
#include "sampler/repeat/combinations.h"

/* What is surely a mistake is an error; what may be meant is a caution. */
MUST_CHECK struct error *parameter_use_check(const struct parameter *parameter,
                                             const struct options *options,
                                             struct cautions *cautions);
