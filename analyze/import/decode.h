/* Turns a file's bytes into the text that the readers take. */
#pragma once

#include "proc/base/buffer.h"
#include "proc/base/error.h"

/* Gives UTF-8 with no byte-order mark, in which every line ends in LF. `encoding` is a name that
 * iconv knows, or NULL for UTF-8 or either of the two that Excel saves. Errors name the file,
 * and have the code ENOEXEC if it is no text at all. */
MUST_CHECK struct error *decode_file(const char *path, const char *encoding, struct buffer *out);
