/* Series that divide a whole run into equal steps of time. */
#pragma once

#include "analyze/model/window.h"

/* The step that a sample at that time ends in. The run's `length_s` must be above zero. */
size_t steps_index(size_t count, double length_s, double time_s);
/* Adds an amount, spread evenly over the stretch, to a series of amounts a second. An unknown
 * amount adds nothing. */
void steps_spread(number_array *rates, double length_s, struct stretch over, double amount);
