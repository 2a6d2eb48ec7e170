/* The holders whose memory rises and is never given back.
 *
 * What a holder keeps at some time is the least that it holds from then on, so a temporary keeps
 * nothing, however large it is. */
#pragma once

#include "analyze/model/holders.h"

enum trend {
    TREND_STEADY,
    TREND_FILLING, /* steadily, but only by touching what it had asked for already */
    TREND_STEPS,
    TREND_LEVELLED,
    TREND_KINDS
};
extern const char *const trend_names[TREND_KINDS];

struct grower {
    struct holder holder; /* with what it holds at the end */
    double grown_bytes, bytes_per_s;
    double error_bytes_per_s; /* from sampling: half the width of a 95% interval */
    enum trend trend;
};

struct growers {
    const struct holdings *holdings;
    enum holder_key key;
    double from_s, to_s;       /* unknown, if the run is too short to say */
    ARRAY(struct grower) rows; /* the steady ones, the filling ones, the rest; each by rate */
    /* At the peak: the largest holder, and the one that gave most of the last rise. Either may have
     * no frame. */
    struct holder largest, last;
};

/* `out` must be deinitialised, even after a failure. */
MUST_CHECK struct error *growers_read(struct run *run, const struct holdings *holdings,
                                      enum holder_key key, struct growers *out);
void growers_deinit(struct growers *growers);
#define AUTO_GROWERS __attribute__((cleanup(growers_deinit)))

/* The fastest of those that are steady or filling, or NULL. */
const struct grower *growers_fastest(const struct growers *growers);
/* Whether its rate rests on few sampled blocks. */
bool growers_is_rough(const struct grower *grower);
