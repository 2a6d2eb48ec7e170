#include "analyze/history/causes.h"

#include <math.h>

#include "analyze/history/changed_functions.h"
#include "analyze/history/changed_spans.h"
#include "analyze/model/holders.h"
#include "analyze/tables/hot_table.h"
#include "proc/base/text.h"

/* By function, since lines move from one version to the next. Of a parallel job, it takes every
 * rank at its own peak. */
static struct error *add_holders(struct tally *tally, const struct entry *entry, json_t *rows)
{
    array_each (rank, &entry->ranks)
        TRY(add_holders(tally, *rank, rows));
    if (entry->ranks.count || !entry->has_stacks)
        return NULL;
    AUTO_RUN struct run run;
    AUTO_HOLDINGS struct holdings holdings = {0};
    TRY(run_open_whole(&run, entry));
    TRY(holdings_read(&run, &holdings));
    AUTO_HOLDERS struct holders holders;
    holders_at_peak(&holdings, HOLDER_FUNCTION, &holders);
    array_each (holder, &holders.rows) {
        json_t *row = json_add_object(rows);
        hot_set_frame(row, holder->frame);
        json_set_number(row, "bytes", holder->held.resident_bytes);
        json_set_number(row, "variance", holder->held.variance);
    }
    tally->whole = fmax(tally->whole, holdings.peak_bytes);
    return NULL;
}

static bool compares_memory(const struct request *request)
{
    array_each (list, &request->metrics)
        if (strstr(*list, "_bytes"))
            return true;
    return !request->metrics.count;
}

static struct error *tally_holders(struct tally *tally, const entry_list *runs, int side, bool *any)
{
    AUTO_JSON json_t *holders = json_array();
    double count = 0;
    for (size_t i = runs->count; compares_memory(tally->request) && i-- > 0 && count < RUNS_READ;) {
        size_t before = json_array_size(holders);
        TRY(add_holders(tally, runs->items[i], holders));
        count += json_array_size(holders) > before;
    }
    size_t i;
    json_t *holder;
    json_array_foreach (holders, i, holder) {
        AUTO_FREE char *key =
            text_format("%s\n%s", json_text_at(holder, "function"), json_text_at(holder, "module"));
        json_t *row =
            tally_credit(tally, key, side, round(json_number_at(holder, "bytes") / count));
        tally_add_variance(tally, key, json_number_at(holder, "variance") / count / count);
        json_object_del(holder, "qualified_name");
        json_object_del(holder, "bytes");
        json_object_del(holder, "variance");
        if (row)
            json_object_update(row, holder);
    }
    *any = count > 0;
    return NULL;
}

static struct error *add_changed_holders(const struct request *request,
                                         const entry_list sides[SIDES], struct answer *answer)
{
    struct tally tally = {request, &in_bytes, json_array()};
    bool any[SIDES] = {0};
    struct error *error = NULL;
    for (int side = BASE; !error && side < SIDES; side++)
        error = tally_holders(&tally, &sides[side], side, &any[side]);
    if (!any[BASE] || !any[NEW])
        json_array_clear(tally.rows);
    tally_finish(&tally, "memory_holders", "Holders of the peak",
                 (struct answer_column){"function", "HELD BY", CELL_TEXT}, answer);
    return error;
}

struct error *causes_add(const struct request *request, const entry_list sides[SIDES],
                         struct answer *answer)
{
    TRY(changed_functions_add(request, sides, "", answer));
    TRY(changed_spans_add(request, sides, answer));
    return add_changed_holders(request, sides, answer);
}
