#include "sampler/tree/ledger.h"

#include <math.h>

void ledger_init(struct ledger *ledger)
{
    metrics_set_unknown(ledger->own, COUNTER_COUNT);
    metrics_set_unknown(ledger->credited, COUNTER_COUNT);
    metrics_set_unknown(ledger->inclusive, COUNTER_COUNT);
    metrics_set_unknown(ledger->total, COUNTER_COUNT);
}

void ledger_read(struct ledger *ledger, const double own[COUNTER_COUNT],
                 const double inclusive[COUNTER_COUNT])
{
    for (int i = 0; i < COUNTER_COUNT; i++) {
        double now = fmax(ledger->own[i], own[i]);
        /* Own I/O is summed over threads and may lag behind what the total has taken already. */
        if (!metric_is_io(i))
            ledger->total[i] = known_sum(ledger->total[i], now - known_or(ledger->own[i], 0));
        ledger->own[i] = now;
        ledger->inclusive[i] = fmax(ledger->inclusive[i], inclusive[i]);
    }
}

void ledger_credit(struct ledger *parent, const struct ledger *child)
{
    for (int i = 0; i < COUNTER_COUNT; i++) {
        parent->credited[i] = known_sum(parent->credited[i], child->total[i]);
        parent->total[i] = known_sum(parent->total[i], child->total[i]);
    }
}

void ledger_settle(struct ledger *ledger)
{
    for (int i = 0; i < COUNTER_COUNT; i++)
        ledger->total[i] = fmax(ledger->total[i], ledger->inclusive[i]);
}

double ledger_unseen_cpu(const struct ledger *ledger)
{
    return fmax(0, ledger->total[METRIC_CPU] - known_or(ledger->own[METRIC_CPU], 0) -
                       known_or(ledger->credited[METRIC_CPU], 0));
}
