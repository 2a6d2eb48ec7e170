/* The terms of a SELECT: KEY=GLOB and periods, separated by commas, which must all hold. */
#pragma once

#include "analyze/store/entry.h"
#include "proc/base/error.h"

/* "last" or "last~N". */
bool parse_last(const char *text, size_t *back);
bool looks_like_terms(const char *text);
/* Appends those of `all`, which is sorted by start, that match. NULL matches every run. */
MUST_CHECK struct error *terms_select(const entry_list *all, const char *text, entry_list *out);
