#include "analyze/history/causes.h"

#include <math.h>

#include "analyze/model/holders.h"
#include "analyze/model/pool.h"
#include "analyze/model/spans.h"
#include "analyze/tables/hot_table.h"
#include "proc/base/text.h"

enum { RUNS_READ = 10, USUAL_ROWS = 5 };
#define NOTABLE_SHARE 0.02

/* The keys of a row's figures. */
struct measure {
    const char *base, *new, *change;
    enum unit unit;
};
static const struct measure in_seconds = {"base_s", "new_s", "change_s", UNIT_SECONDS},
                            in_bytes = {"base_bytes", "new_bytes", "change_bytes", UNIT_BYTES};

struct tally {
    const struct request *request;
    const struct measure *measure;
    json_t *rows;
    struct names keys;
    double whole;
};

/* Returns the row if it is new, for the caller to name. */
static json_t *credit(struct tally *tally, const char *key, int side, double amount)
{
    size_t index = names_intern(&tally->keys, key);
    bool is_new = index == json_array_size(tally->rows);
    json_t *row = is_new ? json_add_object(tally->rows) : json_array_get(tally->rows, index);
    const struct measure *measure = tally->measure;
    double base = known_or(json_number_at(row, measure->base), 0) + (side == BASE ? amount : 0);
    double new = known_or(json_number_at(row, measure->new), 0) + (side == NEW ? amount : 0);
    json_set_number(row, measure->base, base);
    json_set_number(row, measure->new, new);
    json_set_number(row, measure->change, new - base);
    json_set_number(row, "size", fabs(new - base));
    return is_new ? row : NULL;
}

/* For a row whose figures rest on a sample. */
static void add_variance(struct tally *tally, const char *key, double variance)
{
    json_t *row = json_array_get(tally->rows, names_intern(&tally->keys, key));
    json_set_number(row, "variance", known_or(json_number_at(row, "variance"), 0) + variance);
}

static void add_table(struct tally *tally, const char *key, const char *plural,
                      struct answer_column subject, struct answer *answer)
{
    const struct measure *measure = tally->measure;
    const struct answer_column columns[] = {
        subject,
        {"module", "WHERE", CELL_TEXT},
        {measure->base, "BASE", CELL_NUMBER, measure->unit},
        {measure->new, "NEW", CELL_NUMBER, measure->unit},
        {measure->change, "CHANGE", CELL_DIFFERENCE, measure->unit}};
    struct section *table =
        answer_table(answer, key, short_text_format("%s that changed, in a mean run", plural).text,
                     columns, COUNT_OF(columns));
    table->shown = request_top(tally->request, USUAL_ROWS);
    rows_sort(tally->rows, "size");
    size_t i;
    json_t *row;
    json_array_foreach (tally->rows, i, row) {
        double chance = 2 * sqrt(known_or(json_number_at(row, "variance"), 0));
        if (json_number_at(row, "size") >= fmax(NOTABLE_SHARE * tally->whole, chance))
            json_array_append(table->rows, row);
        json_object_del(row, "size");
        json_object_del(row, "variance");
    }
    json_decref(tally->rows);
    names_deinit(&tally->keys);
}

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
        json_t *row = rank->self_s > 0 ? credit(tally, key, side, rank->self_s) : NULL;
        if (row)
            hot_set_frame(row, rank->frame);
    }
    *any = ranks.count > 0;
    tally->whole = fmax(tally->whole, weights.total_s);
    array_free(&ranks);
    return NULL;
}

static struct error *tally_spans(struct tally *tally, const entry_list *runs, int side, bool *any)
{
    size_t count = runs->count < RUNS_READ ? runs->count : RUNS_READ;
    for (size_t i = runs->count - count; i < runs->count; i++) {
        AUTO_RUN struct run run;
        AUTO_SPANS struct spans spans = {0};
        TRY(run_open_whole(&run, runs->items[i]));
        TRY(spans_read(&run.recording, &run.window, &spans));
        array_each (group, &spans.groups) {
            const char *label = spans.labels.texts.items[group - spans.groups.items];
            json_t *row = group->durations_s.count
                              ? credit(tally, label, side, group->total_s / (double)count)
                              : NULL;
            if (row)
                json_set_text(row, "label", label);
            if (group->durations_s.count > 0)
                *any = true;
            tally->whole = fmax(tally->whole, group->total_s);
        }
    }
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
        json_t *row = credit(tally, key, side, round(json_number_at(holder, "bytes") / count));
        add_variance(tally, key, json_number_at(holder, "variance") / count / count);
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
                 {"spans", "Spans", {"label", "SPAN", CELL_TEXT}, &in_seconds, tally_spans},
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
        add_table(&tally, kinds[kind].key, kinds[kind].plural, kinds[kind].subject, answer);
    }
    return error;
}
