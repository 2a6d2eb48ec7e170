#include "sampler/processes/process_totals.h"

#include <math.h>
#include <string.h>

void process_totals_init(struct process_totals *totals)
{
    metrics_set_unknown(totals->own, COUNTER_COUNT);
    metrics_set_unknown(totals->credited, COUNTER_COUNT);
    metrics_set_unknown(totals->inclusive, COUNTER_COUNT);
    metrics_set_unknown(totals->total, COUNTER_COUNT);
}

void process_totals_read(struct process_totals *totals, const double own[COUNTER_COUNT],
                         const double inclusive[COUNTER_COUNT])
{
    for (int i = 0; i < COUNTER_COUNT; i++) {
        double now = fmax(totals->own[i], own[i]);
        /* Own I/O is summed over threads and may lag behind what the total has taken already. */
        if (!metric_is_io(i))
            totals->total[i] = known_sum(totals->total[i], now - known_or(totals->own[i], 0));
        totals->own[i] = now;
        totals->inclusive[i] = fmax(totals->inclusive[i], inclusive[i]);
    }
}

void process_totals_credit(struct process_totals *parent, const struct process_totals *child)
{
    for (int i = 0; i < COUNTER_COUNT; i++) {
        parent->credited[i] = known_sum(parent->credited[i], child->total[i]);
        parent->total[i] = known_sum(parent->total[i], child->total[i]);
    }
}

void process_totals_settle(struct process_totals *totals)
{
    for (int i = 0; i < COUNTER_COUNT; i++)
        totals->total[i] = fmax(totals->total[i], totals->inclusive[i]);
}

void process_totals_divide_rest(struct process_totals *totals, double user_share)
{
    double own[COUNTER_COUNT];
    memcpy(own, totals->own, sizeof own);
    double rest_s = own[METRIC_CPU] - own[METRIC_USER] - own[METRIC_SYSTEM];
    if (!(rest_s > 0) || isnan(user_share))
        return;
    double user_rest_s = fmin(fmax(user_share * own[METRIC_CPU] - own[METRIC_USER], 0), rest_s);
    own[METRIC_USER] += user_rest_s;
    own[METRIC_SYSTEM] += rest_s - user_rest_s;
    process_totals_read(totals, own, own);
}

double process_totals_unseen_cpu(const struct process_totals *totals)
{
    return fmax(0, totals->total[METRIC_CPU] - known_or(totals->own[METRIC_CPU], 0) -
                       known_or(totals->credited[METRIC_CPU], 0));
}
