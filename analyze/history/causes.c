#include "analyze/history/causes.h"

#include <math.h>

#include "analyze/history/changed_spans.h"
#include "analyze/model/holders.h"
#include "analyze/model/pool.h"
#include "analyze/tables/hot_table.h"
#include "proc/base/text.h"

static enum clock clock_compared(const struct request *request)
{
    AUTO_TEXTS text_array names = {0};
    array_each (list, &request->metrics)
        text_split(*list, ',', &names);
    array_each (name, &names) {
        int metric = metric_find(*name);
        if (metric != METRIC_CPU && metric != METRIC_USER && metric != METRIC_SYSTEM)
            return CLOCK_WALL;
    }
    return names.count ? CLOCK_CPU : CLOCK_WALL;
}

struct error *causes_mean_weights(const struct request *request, const entry_list *runs,
                                  struct weights *out)
{
    *out = (struct weights){.clock = clock_compared(request)};
    double count = 0;
    for (size_t i = runs->count; i-- > 0 && count < RUNS_READ;) {
        if (!runs->items[i]->has_stacks)
            continue;
        TRY(pool_add_entry(out, runs->items[i], NULL));
        count++;
    }
    if (count)
        pool_scale(out, 1 / count);
    return NULL;
}

static struct error *tally_functions(struct tally *tally, const entry_list *runs, int side,
                                     bool *any)
{
    AUTO_WEIGHTS struct weights weights;
    TRY(causes_mean_weights(tally->request, runs, &weights));
    ranking ranks = {0};
    profile_rank(&weights.profile, &weights.seconds, &(struct ranking_rules){RANK_FUNCTION},
                 &ranks);
    array_each (rank, &ranks) {
        AUTO_FREE char *key = text_format("%s\n%s", rank->frame->function, rank->frame->module);
        json_t *row = rank->self_s > 0 ? tally_credit(tally, key, side, rank->self_s) : NULL;
        if (row)
            hot_set_frame(row, rank->frame);
    }
    *any = ranks.count > 0;
    tally->whole = fmax(tally->whole, weights.total_s);
    array_free(&ranks);
    return NULL;
}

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
        json_object_del(holder, "bytes");
        json_object_del(holder, "variance");
        if (row)
            json_object_update(row, holder);
    }
    *any = count > 0;
    return NULL;
}

struct error *causes_add(const struct request *request, const entry_list sides[SIDES],
                         struct answer *answer)
{
    static const struct {
        const char *key, *plural;
        struct answer_column subject;
        const struct measure *measure;
        struct error *(*tally)(struct tally *, const entry_list *, int, bool *);
    } kinds[] = {{"functions",
                  "Functions",
                  {"function", "FUNCTION", CELL_TEXT},
                  &in_seconds,
                  tally_functions},
                 {"memory_holders",
                  "Holders of the peak",
                  {"function", "HELD BY", CELL_TEXT},
                  &in_bytes,
                  tally_holders}};
    struct error *error = NULL;
    for (size_t kind = 0; !error && kind < COUNT_OF(kinds); kind++) {
        struct tally tally = {request, kinds[kind].measure, json_array()};
        bool any[SIDES] = {0};
        for (int side = BASE; !error && side < SIDES; side++)
            error = kinds[kind].tally(&tally, &sides[side], side, &any[side]);
        if (!any[BASE] || !any[NEW])
            json_array_clear(tally.rows);
        tally_finish(&tally, kinds[kind].key, kinds[kind].plural, kinds[kind].subject, answer);
    }
    return error ? error : changed_spans_add(request, sides, answer);
}
