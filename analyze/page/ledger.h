/* Amounts that the page's script sums over any selection, in a size that does not grow with the
 * run. Each belongs to an item, such as a row of a table, to an owner and to a stretch of time.
 *
 * They are kept one by one while there is room. Then neighbours in time are merged, but never those
 * of two owners, nor across the edge of a span or an idle phase, so that only a window of time
 * makes a sum an estimate. If there are too many items even so, the smallest become OTHER_ITEMS.
 * ledgers.js reads what this writes. */
#pragma once

#include "analyze/model/samples.h"
#include "analyze/page/choices.h"

enum { OTHER_ITEMS = -1, USUAL_LEDGER_CELLS = 6000 };

/* What `ledger_add_sample` needs. */
#define LEDGER_SAMPLE_COLUMNS \
    (SAMPLE_TIME_COLUMNS | COLUMN(STACK_SAMPLE_PROCESS) | COLUMN(STACK_SAMPLE_TID))

struct ledger_cell;

struct ledger {
    const struct run_choices *choices;
    struct short_text name;
    enum unit unit;
    size_t most_cells;  /* for all of the page's runs together */
    bool keeps_highest; /* rather than the sum */

    ARRAY(struct ledger_cell) cells;
    struct map positions; /* plus one */
    double slice_s;       /* what begins and ends in the same slices is merged as it arrives */
    size_t cuts;
    bool has_shed; /* some of an item's amounts went to OTHER_ITEMS */
};

/* Its name is SUBJECT.FIGURE. It has room for the usual number of cells, which may be changed
 * before the first is added. */
struct ledger ledger_start(const struct run_choices *choices, const char *subject,
                           const char *figure, enum unit unit);
/* An amount of one moment has no length. One that is negative or unknown is left out. */
void ledger_add(struct ledger *ledger, long item, long owner, struct stretch when, double amount);
/* These two leave out an amount of 0 as well. */
void ledger_add_gain(struct ledger *ledger, long item, long owner, double time_s, double amount);
void ledger_add_sample(struct ledger *ledger, long item, const struct stack_sample *sample,
                       double amount);
/* Puts it into the page's data, and frees it. */
void ledger_finish(struct ledger *ledger);
#define AUTO_LEDGER __attribute__((cleanup(ledger_finish)))

/* Appends a whole number from 0 up, in the script's compact form. */
void ledger_pack(struct buffer *out, double number);
