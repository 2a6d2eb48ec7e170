/* A journal's rows as a finished file holds them. Waits that were still open reach to the journal's
 * end, and the node's series are given as the table of the node too, whose names are released. */
#pragma once

#include "writer/journal/replay.h"

/* As `journal_replay`. */
MUST_CHECK struct error *journal_rows(struct replay *replay);
