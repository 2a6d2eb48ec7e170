/* When the store hangs, runprof ends all the same. This process stays behind with the journal's
 * last rows, writes them once the store answers, and ends. */
#pragma once

#include "writer/saving/flusher.h"

void late_writer_start(const struct journal_rest *rest, char **argv);
