/* Follows a suspended coroutine's chain of awaits. */
#pragma once

#include "proc/base/map.h"
#include "unwind/python/objects.h"

/* Makes the chain the reader's `links`, innermost first. It ends at a future, or at an awaitable
 * that is not written in Python. `kinds` remembers the types that were met. */
void coroutine_follow(struct python_reader *reader, struct map *kinds, uint64_t coroutine);
