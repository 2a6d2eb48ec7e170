/* Student's t distribution, and the intervals that rest on it. All intervals are of 95%. */
#pragma once

#include <stddef.h>

#define SIGNIFICANCE 0.05
#define NORMAL_95 1.959964

/* Each member is unknown if there are too few values. */
struct estimate {
    double value, low, high, p_value;
};

/* The chance of a value further from 0 than `t`. */
double student_two_sided(double t, double freedom);
/* The mean of `after` less that of `before`, by Welch's test. */
struct estimate student_difference(const double *before, size_t before_count, const double *after,
                                   size_t after_count);
struct estimate student_mean(const double *values, size_t count);
/* The slope of the least-squares line. */
struct estimate student_slope(const double *x, const double *y, size_t count);
