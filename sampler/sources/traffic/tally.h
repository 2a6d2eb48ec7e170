/* Turns readings of meters into what they gained during the run: totals as facts, and a series for
 * each count that has moved. A gain that cannot be known makes the totals a lower bound. */
#pragma once

#include "sampler/sources/source.h"
#include "writer/traffic.h"

enum meter_worth { METER_UNJUDGED, METER_COUNTED, METER_IGNORED, METER_DOUBTFUL };

struct tally_meter {
    struct meter last;
    enum meter_worth worth;
    bool is_moving, is_present;
};

struct tally_line {
    char *name;
    struct tally_series {
        long number; /* NO_ROW until it has moved enough */
        double total, total_before, given_s;
    } series[METER_COUNTS];
    bool has_gap;
};

struct tally {
    enum traffic_kind kind;
    struct recorder *recorder;
    /* Asked once of each meter that moves. NULL counts them all. */
    enum meter_worth (*judge)(void *context, const char *name);
    void *context;

    ARRAY(struct tally_meter) meters;
    /* One for each name, as far as a chart can show them; then one for all the rest. */
    ARRAY(struct tally_line) lines;
    double from_s, read_s, due_s;
    bool has_gap, has_had_meters;
};

void tally_init(struct tally *tally, enum traffic_kind kind, struct recorder *recorder);
/* The first reading is what the others are counted from. It takes the meters' texts. */
void tally_add(struct tally *tally, meter_list *meters, double now_s);
/* Puts the next reading off for long enough to pay for one that took that much CPU time. */
void tally_charge(struct tally *tally, double now_s, double cpu_s);
/* Says that the latest reading was at the run's end. */
void tally_finish(struct tally *tally);
void tally_set_state(const struct tally *tally, enum traffic_state state);
void tally_deinit(struct tally *tally);
