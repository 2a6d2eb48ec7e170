/* The kinds of traffic that are counted outside the job's processes. One table gives each kind's
 * series, the facts that hold its totals, and its words. */
#pragma once

#include "proc/traffic/meter.h"
#include "writer/facts.h"
#include "writer/series_info.h"

enum traffic_kind {
    /* The whole node's. */
    TRAFFIC_NETWORK,
    TRAFFIC_FABRIC,
    TRAFFIC_NFS,
    TRAFFIC_LUSTRE,
    NODE_TRAFFIC_KINDS,
    /* That of a network namespace which the job has to itself. */
    TRAFFIC_OWN_NETWORK = NODE_TRAFFIC_KINDS,
    TRAFFIC_KINDS,
};

/* Stored values: never renumber them. */
enum traffic_state {
    TRAFFIC_EXACT,
    TRAFFIC_LOWER_BOUND, /* a counter started again or stopped, or the last reading is missing */
    TRAFFIC_DENIED,
    TRAFFIC_WITHDRAWN, /* the namespace turned out not to be the job's alone */
};

struct traffic_info {
    const char *name;  /* of its source, and in the summary */
    const char *label; /* of its line */
    enum fact from, state;
    /* For each count of a meter. One with no name is not used. */
    struct traffic_count {
        enum fact total;
        const char *name;
        enum unit unit;
        const char *title, *help;
    } counts[METER_COUNTS];
};

extern const struct traffic_info traffic_table[TRAFFIC_KINDS];

struct series_info traffic_series(enum traffic_kind kind, size_t count, const char *instance);
