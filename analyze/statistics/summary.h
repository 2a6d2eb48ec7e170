/* Figures that stand for a sample. Each is unknown for an empty one. */
#pragma once

#include "proc/base/array.h"

void numbers_sort(number_array *values);
/* Of sorted values, interpolated between the two nearest. `share` is 0 to 1. */
double sorted_quantile(const number_array *sorted, double share);
/* Leaves the values as they are. */
double numbers_median(const double *values, size_t count);
double numbers_mean(const double *values, size_t count);
/* Of a sample, so unknown for one value. */
double numbers_variance(const double *values, size_t count);
/* The standard deviation, going by the median absolute deviation, which outliers cannot sway. */
double numbers_scatter(const double *values, size_t count);
