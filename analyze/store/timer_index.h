/* A second cache like the store's index, for the runs' timers. It is apart, and is read only for
 * the runs that are asked about, so that no other question pays for it. */
#pragma once

#include "analyze/store/entry.h"

/* Fills the `timers` of those that it has. */
void timer_index_read(const entry_list *entries);
/* Adds them, and forgets runs that have been deleted. */
void timer_index_add(const entry_list *entries);
