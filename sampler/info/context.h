/* What is known about a run before it starts: the command, the machine and the allocation. */
#pragma once

#include "proc/allocation.h"
#include "sampler/info/rank_info.h"
#include "sampler/info/redact.h"
#include "sampler/options.h"
#include "writer/json.h"

/* A new summary. `command` has lost its secrets already. */
json_t *context_describe(const struct options *options, const text_array *command,
                         const struct secrets *secrets, struct procfs *fs,
                         const struct allocation *allocation);
/* Expands %h, %p, %j, %r and %% in the name of a file. Among several ranks, a name that would be
 * the same for all gets the rank before its extension. */
MUST_CHECK struct error *context_expand(const char *pattern, const json_t *summary,
                                        const struct rank_info *rank_info, char **out);
