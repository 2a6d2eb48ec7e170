/* Amounts under a key on each side of a comparison, and the table of those that changed. */
#pragma once

#include "analyze/answer.h"
#include "analyze/request.h"
#include "proc/base/map.h"

enum { BASE, NEW, SIDES };
enum { RUNS_READ = 10 }; /* of a side, the latest */

/* The keys of a row's figures. */
struct measure {
    const char *base, *new, *change;
    enum unit unit;
};
extern const struct measure in_seconds, in_bytes;

struct tally {
    const struct request *request;
    const struct measure *measure;
    json_t *rows;
    struct names keys;
    double whole;       /* a change is left out unless it is a notable share of this */
    double runs[SIDES]; /* for tally_credit_run */
};

/* Returns the row if it is new, for the caller to name. */
json_t *tally_credit(struct tally *tally, const char *key, int side, double amount);
/* The same for one run's amount, once a run and key. A change that is within the scatter of the
 * runs is left out. */
json_t *tally_credit_run(struct tally *tally, const char *key, int side, double amount);
/* For a row whose figures rest on a sample. */
void tally_add_variance(struct tally *tally, const char *key, double variance);
/* Adds the table, and frees the tally. */
struct section *tally_finish(struct tally *tally, const char *key, const char *plural,
                             struct answer_column subject, struct answer *answer);
