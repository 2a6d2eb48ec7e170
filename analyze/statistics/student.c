#include "analyze/statistics/student.h"

#include <math.h>

#include "analyze/statistics/summary.h"

/* The regularised incomplete beta function, by its continued fraction, summed from the far end. */
static double incomplete_beta(double a, double b, double x)
{
    if (x <= 0 || x >= 1)
        return x > 0;
    if (x > (a + 1) / (a + b + 2))
        return 1 - incomplete_beta(b, a, 1 - x);
    double tail = 0;
    for (int m = 30 + (int)(3 * sqrt(a + b)); m >= 0; m--) {
        tail = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)) / (1 + tail);
        if (m)
            tail = m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m)) / (1 + tail);
    }
    return exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log1p(-x)) / a / (1 + tail);
}

double student_two_sided(double t, double freedom)
{
    return incomplete_beta(freedom / 2, 0.5, freedom / (freedom + t * t));
}

static struct estimate estimate(double value, double error, double freedom)
{
    if (error == 0)
        return (struct estimate){value, value, value, value == 0};
    if (!isfinite(error) || !(freedom >= 1))
        return (struct estimate){value, NAN, NAN, NAN};
    double low = 1.9, high = 13;
    while (high - low > 1e-9)
        *(student_two_sided((low + high) / 2, freedom) > SIGNIFICANCE ? &low : &high) =
            (low + high) / 2;
    return (struct estimate){value, value - low * error, value + low * error,
                             student_two_sided(value / error, freedom)};
}

struct estimate student_difference(const double *before, size_t before_count, const double *after,
                                   size_t after_count)
{
    double m = (double)before_count, n = (double)after_count;
    double a = numbers_variance(before, before_count) / m,
           b = numbers_variance(after, after_count) / n;
    return estimate(numbers_mean(after, after_count) - numbers_mean(before, before_count),
                    sqrt(a + b), fmax(1, (a + b) * (a + b) / (a * a / (m - 1) + b * b / (n - 1))));
}

struct estimate student_mean(const double *values, size_t count)
{
    return estimate(numbers_mean(values, count),
                    sqrt(numbers_variance(values, count) / (double)count), (double)count - 1);
}

struct estimate student_slope(const double *x, const double *y, size_t count)
{
    double mean_x = numbers_mean(x, count), mean_y = numbers_mean(y, count), across = 0, square = 0,
           residual = 0;
    for (size_t i = 0; i < count; i++) {
        across += (x[i] - mean_x) * (y[i] - mean_y);
        square += pow(x[i] - mean_x, 2);
    }
    double slope = square > 1e-18 ? across / square : NAN, freedom = (double)count - 2;
    for (size_t i = 0; i < count; i++)
        residual += pow(y[i] - mean_y - slope * (x[i] - mean_x), 2);
    return estimate(slope, count > 2 ? sqrt(residual / freedom / square) : NAN, freedom);
}
