/* Makes a file appear whole or not at all: it is written under a hidden name beside its place,
 * synced, closed and renamed. After a failure the temporary file is gone, and whatever was at the
 * path is as it was. The file is private to the user. */
#pragma once

#include "proc/base/error.h"

/* Fills the empty temporary file, by its path or through the descriptor, which it leaves open. */
typedef struct error *publish_filler(const char *temporary, int descriptor, void *context);

/* With a `key`, such as a run's id, the temporary file is .KEY.tmp and replaces any that a killed
 * attempt left. With NULL its name is unique, so several processes may publish one path at once. */
MUST_CHECK struct error *publish_file(const char *path, const char *key, publish_filler *fill,
                                      void *context);
MUST_CHECK struct error *publish_text(const char *path, const char *text);
