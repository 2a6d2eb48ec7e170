#include "analyze/statistics/ranks.h"

#include <math.h>

#include "analyze/statistics/summary.h"

enum { EXACT_PAIRS = 2500 };

/* How many differences, after less before, are at most `bound`; or with `strictly`, below it. */
static double count_differences(const number_array *before, const number_array *after, double bound,
                                bool strictly)
{
    double count = 0;
    size_t first = 0;
    array_each (value, after) {
        while (first < before->count && (strictly ? *value - before->items[first] >= bound
                                                  : *value - before->items[first] > bound))
            first++;
        count += (double)(before->count - first);
    }
    return count;
}

/* The `rank`th smallest, from 1, without making them all. */
static double difference_at(const number_array *before, const number_array *after, double rank)
{
    double low = after->items[0] - *array_last(before),
           high = *array_last(after) - before->items[0];
    if (count_differences(before, after, 0, true) < rank &&
        count_differences(before, after, 0, false) >= rank)
        return 0;
    for (int step = 0; step < 60; step++) {
        double middle = (low + high) / 2;
        if (count_differences(before, after, middle, false) >= rank)
            high = middle;
        else
            low = middle;
    }
    return high;
}

/* The chance of U being at most each value, allocated: the coefficients of a Gaussian binomial. */
static double *exact_distribution(size_t m, size_t n)
{
    double *ways = allocate(m * n + 1, sizeof *ways);
    ways[0] = 1;
    for (size_t i = 1; i <= m; i++) {
        for (size_t u = m * n; u >= n + i; u--)
            ways[u] -= ways[u - n - i];
        for (size_t u = i; u <= m * n; u++)
            ways[u] += ways[u - i];
    }
    for (size_t u = 1; u <= m * n; u++)
        ways[u] += ways[u - 1];
    for (size_t u = 0; u <= m * n; u++)
        ways[u] /= ways[m * n];
    return ways;
}

/* The sum of t³ − t over the groups of t equal values. */
static double tie_weight(const number_array *a, const number_array *b)
{
    double weight = 0;
    for (size_t i = 0, k = 0; i < a->count || k < b->count;) {
        double value = fmin(i < a->count ? a->items[i] : INFINITY,
                            k < b->count ? b->items[k] : INFINITY),
               tied = 0;
        for (; i < a->count && a->items[i] == value; i++)
            tied++;
        for (; k < b->count && b->items[k] == value; k++)
            tied++;
        weight += tied * tied * tied - tied;
    }
    return weight;
}

struct estimate ranks_shift(const number_array *before, const number_array *after)
{
    double pairs = (double)before->count * (double)after->count,
           all = (double)(before->count + after->count);
    if (!pairs)
        return (struct estimate){NAN, NAN, NAN, NAN};
    double u =
        (count_differences(before, after, 0, true) + count_differences(before, after, 0, false)) /
        2;
    double ties = tie_weight(before, after),
           spread = sqrt(pairs / 12 * (all + 1 - ties / (all * (all - 1))));
    u = fmin(u, pairs - u);
    double p_value = spread > 0 ? erfc((pairs / 2 - u - 0.5) / spread / M_SQRT2) : 1;
    /* How many differences lie outside the interval at each end. */
    double outside = floor(pairs / 2 - 0.5 - NORMAL_95 * sqrt(pairs * (all + 1) / 12));
    if (pairs <= EXACT_PAIRS) {
        AUTO_FREE double *at_most = exact_distribution(before->count, after->count);
        for (outside = -1; at_most[(size_t)(outside + 1)] <= SIGNIFICANCE / 2;)
            outside++;
        if (!ties)
            p_value = 2 * at_most[(size_t)u];
    }
    return (struct estimate){(difference_at(before, after, floor((pairs + 1) / 2)) +
                              difference_at(before, after, ceil((pairs + 1) / 2))) /
                                 2,
                             outside < 0 ? NAN : difference_at(before, after, outside + 1),
                             outside < 0 ? NAN : difference_at(before, after, pairs - outside),
                             fmin(p_value, 1)};
}

/* The chance of exactly that many heads. */
static double chance_of_heads(size_t heads, size_t tosses)
{
    double k = (double)heads, n = (double)tosses;
    return exp(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) - n * M_LN2);
}

struct estimate ranks_median(const number_array *differences)
{
    size_t count = differences->count, above = 0, below = 0;
    array_each (difference, differences) {
        if (*difference > 0)
            above++;
        else if (*difference < 0)
            below++;
    }
    /* A tie counts against a change, whichever way that is. */
    size_t against = count - (above > below ? above : below);
    struct estimate median = {sorted_quantile(differences, 0.5), NAN, NAN, NAN};
    double at_most = 0;
    for (size_t heads = 0; heads <= count; heads++) {
        at_most += chance_of_heads(heads, count);
        if (2 * at_most <= SIGNIFICANCE) {
            median.low = differences->items[heads];
            median.high = differences->items[count - 1 - heads];
        }
        if (heads == against)
            median.p_value = fmin(2 * at_most, 1);
    }
    return median;
}
