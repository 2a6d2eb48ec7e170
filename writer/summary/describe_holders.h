/* What a summary says of who held the memory at the peak. It appends nothing without --heap. */
#pragma once

#include <jansson.h>

#include "proc/base/buffer.h"

void describe_holders(const json_t *summary, struct buffer *out);
