/* How the runs of two sides were ordered, which says how far the machine's drift may pass for a
 * change. */
#pragma once

#include "analyze/history/change.h"
#include "analyze/history/tally.h"
#include "analyze/store/entry.h"

/* The change in a metric, allowing for that order. Each side is in order of time. */
struct change sampled_change(const entry_list sides[SIDES], const char *metric,
                             struct aggregate aggregate);
