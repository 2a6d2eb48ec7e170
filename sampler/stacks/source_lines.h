/* Stores the text of the user's lines that ran, waited or held the most, as the run ends. The files
 * are read on a side thread, which is given up on if their file system does not answer. */
#pragma once

#include "sampler/info/redact.h"
#include "writer/recorder.h"

/* Only for the thread that adds the rows of stacks. `secrets` must last until the process ends. */
/* With `wants_classes`, it also looks up which Python functions are methods. */
void source_lines_store(struct recorder *recorder, const struct secrets *secrets,
                        bool wants_classes);
