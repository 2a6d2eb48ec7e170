/* The user's own functions and lines, each with the library call beneath it. */
#pragma once

#include "analyze/model/weights.h"

/* Adds the calls and the lines' text to a table of the own view, which ranks by `key`. `weights`
 * are of the whole profile. */
void hot_own_annotate(struct section *table, const struct weights *weights, enum ranking_key key);
/* The text of the lines that such a table shows. */
void hot_own_add_sources(const struct section *table, struct answer *answer);
/* The leading functions, with their hottest lines beneath them. */
void hot_own_draw(const struct weights *weights, struct answer *answer);
