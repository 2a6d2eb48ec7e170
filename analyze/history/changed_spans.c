#include "analyze/history/changed_spans.h"

#include <math.h>

#include "analyze/store/timers.h"
#include "proc/base/text.h"

/* The latest runs that have any span. One that was recorded without them did not take no time. */
static struct error *runs_with_spans(const entry_list *runs, entry_list *out)
{
    size_t count = runs->count < RUNS_READ ? runs->count : RUNS_READ;
    const entry_list latest = {runs->items + runs->count - count, count};
    TRY(timers_load(&latest));
    array_each (entry, &latest)
        if ((*entry)->timers.count)
            *array_push(out) = *entry;
    return NULL;
}

static void tally_spans(struct tally *tally, const entry_list *runs, int side)
{
    array_each (entry, runs) {
        array_each (timer, &(*entry)->timers) {
            double seconds = timer->figures.max_s;
            json_t *row = tally_credit(tally, timer->label, side, seconds / (double)runs->count);
            if (row)
                json_set_text(row, "label", timer->label);
            tally->whole = fmax(tally->whole, seconds);
        }
    }
}

static void name_ranks(json_t *rows, const entry_list sides[SIDES])
{
    size_t i, times;
    json_t *row;
    json_array_foreach (rows, i, row) {
        AUTO_FREE char *metric = text_format(SPAN_PREFIX "%s", json_text_at(row, "label"));
        json_set_number(row, "base_rank", timers_slowest_rank(&sides[BASE], metric, &times));
        json_set_number(row, "new_rank", timers_slowest_rank(&sides[NEW], metric, &times));
    }
}

struct error *changed_spans_add(const struct request *request, const entry_list sides[SIDES],
                                struct answer *answer)
{
    AUTO_ENTRIES entry_list base = {0}, new = {0};
    TRY(runs_with_spans(&sides[BASE], &base));
    TRY(runs_with_spans(&sides[NEW], &new));
    struct tally tally = {request, &in_seconds, json_array()};
    if (base.count && new.count) {
        tally_spans(&tally, &base, BASE);
        tally_spans(&tally, &new, NEW);
    }
    tally_finish(&tally, "spans", "Spans", (struct answer_column){"label", "SPAN", CELL_TEXT},
                 answer);
    struct section *table = *array_last(&answer->sections);
    name_ranks(table->rows, (entry_list[SIDES]){base, new});
    *array_push(&table->columns) = (struct answer_column){"new_rank", "SLOWEST RANK"};
    return NULL;
}
