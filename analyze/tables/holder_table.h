/* The tables of who holds the memory, and of whose memory keeps rising. Text shows `top` rows, or
 * all for 0. */
#pragma once

#include "analyze/model/growers.h"

/* As the answer's main table. */
void holder_table_add(const struct holdings *holdings, enum holder_key key, size_t top,
                      struct answer *answer);
void holder_table_add_growers(const struct growers *growers, size_t top, struct answer *answer);
/* The largest lines, as "memory_holders". */
void holder_table_add_leaders(const struct holdings *holdings, size_t top, struct answer *answer);
