/* The record of baselines. Each blessing is a file of its own in the store that is never changed,
 * and holds its values, so it outlives its runs. docs/format.md lists its members. */
#pragma once

#include "analyze/store/entry.h"
#include "proc/base/error.h"

/* An array of them all, earliest first. A damaged one is an error, since the baseline before it
 * would otherwise take its place unnoticed. */
MUST_CHECK struct error *blessings_read(const char *store, json_t **out);
MUST_CHECK struct error *blessings_append(const char *store, json_t *blessing);
/* Whether it is for runs like this one. */
bool blessing_applies(const json_t *blessing, const struct entry *entry);
/* The latest that applies and has the metric, or NULL. */
const json_t *blessings_find(const json_t *blessings, const struct entry *entry,
                             const char *metric);
void blessing_values(const json_t *blessing, const char *metric, number_array *out);
/* Why runs like this one have no value for the metric. */
NEVER_NULL const char *blessing_why_impossible(const struct entry *entry, const char *metric);
