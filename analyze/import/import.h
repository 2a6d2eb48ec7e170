/* Reads other tools' records as summaries, each with an id that comes from what it says. */
#pragma once

#include "analyze/request.h"

/* Appends the file's runs to `runs`, and warns in `answer` of rows that it left out. */
MUST_CHECK struct error *import_read(const struct request *request, const char *path, json_t *runs,
                                     struct answer *answer);
