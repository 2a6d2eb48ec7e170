/* The summary's rows about GPUs. */
#pragma once

#include "writer/json.h"

/* A row for each GPU, and one for what was allotted and not used, or was not measured. */
void describe_gpus(const json_t *summary,
                   void (*visit)(void *context, const char *label, const char *text),
                   void *context);
