/* Tells a journal that is still being written from one that a kill left, without a lock. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "proc/procfs.h"

/* Notes in the summary that this process writes the journal. */
void journal_liveness_claim(json_t *summary, struct procfs *fs);
/* Certain on the writer's own machine. Elsewhere, a journal is live if it changed lately. */
bool journal_is_live(const json_t *summary, double modified_unix_s);
