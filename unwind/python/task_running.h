/* Finds the tasks, of asyncio and of dask, that a thread's stack is in. It runs in the signal
 * handler, since a task may be gone a moment later. A stack with none costs no read. */
#pragma once

#include "unwind/python/reader.h"

/* Adds their entries to the `stack` that python_read has just made. */
void python_note_tasks(struct python_reader *reader, struct python_thread *thread);
