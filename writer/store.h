/* Where recordings live. A run is ID.h5 in the store, and ID.h5.journal until it is finished. */
#pragma once

#include "proc/base/units.h"

#define JOURNAL_SUFFIX ".journal"

enum { RUN_ID_LENGTH = 16, SHORT_ID_LENGTH = 8 };

/* `option`, else $RUNPROF_STORE, else under $XDG_STATE_HOME or $HOME. NULL if none is set. */
char *store_directory(const char *option);
struct short_text store_new_id(void);
NEVER_NULL char *store_path(const char *directory, const char *id);
/* Refuses a path that holds anything but a recording or an empty file. */
MUST_CHECK struct error *store_check_replaceable(const char *path);
