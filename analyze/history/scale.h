/* A parameter as a scale, which the charts need too. */
#pragma once

#include "analyze/store/entry.h"

/* Unknown unless the tag is a number or a size above 0. */
double scale_setting(const struct entry *entry, const char *key);
/* Whether every run has one, and not all the same. */
bool scale_applies(const entry_list *runs, const char *key);
/* The fields by which runs are alike but for that parameter, allocated. */
char *scale_other_fields(const entry_list *runs, const char *key);
