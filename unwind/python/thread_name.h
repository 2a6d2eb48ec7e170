/* Reads the name that Python's threading module has for a thread. Only the sampler does so, from
 * outside; the agent has no part in it. */
#pragma once

#include "unwind/python/reader.h"

/* NULL unless the threading module started the thread. The text lasts until the next read. */
const char *python_thread_name(struct python_reader *reader, const struct python *python,
                               struct python_thread *thread);
