/* Where a step may lie, given the levels on its two sides.
 *
 * Each place is weighed by how likely it makes the values around it. An outlier is as unlikely on
 * one side as on the other, so it widens the range and decides nothing. */
#pragma once

#include "analyze/statistics/segments.h"

/* Moves each step to its likeliest place, and sets every part's `earliest` and `latest`. */
void step_ranges_find(struct segments *segments, const double *values, double smallest_step);
