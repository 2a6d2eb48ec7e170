#include "analyze/history/causes.h"

#include <math.h>

#include "analyze/model/pool.h"
#include "analyze/model/spans.h"
#include "analyze/tables/hot_table.h"
#include "proc/base/text.h"

enum { RUNS_READ = 10, USUAL_ROWS = 5 };
#define NOTABLE_SHARE 0.02

struct tally {
    const struct request *request;
    json_t *rows;
    struct names keys;
    double whole_s;
};

/* Returns the row if it is new, for the caller to name. */
static json_t *credit(struct tally *tally, const char *key, int side, double seconds)
{
    size_t index = names_intern(&tally->keys, key);
    bool is_new = index == json_array_size(tally->rows);
    json_t *row = is_new ? json_add_object(tally->rows) : json_array_get(tally->rows, index);
    double base_s = known_or(json_number_at(row, "base_s"), 0) + (side == BASE ? seconds : 0);
    double new_s = known_or(json_number_at(row, "new_s"), 0) + (side == NEW ? seconds : 0);
    json_set_number(row, "base_s", base_s);
    json_set_number(row, "new_s", new_s);
    json_set_number(row, "change_s", new_s - base_s);
    json_set_number(row, "size_s", fabs(new_s - base_s));
    return is_new ? row : NULL;
}

static void add_table(struct tally *tally, const char *key, const char *plural,
                      struct answer_column subject, struct answer *answer)
{
    const struct answer_column columns[] = {subject,
                                            {"module", "WHERE", CELL_TEXT},
                                            {"base_s", "BASE", CELL_NUMBER, UNIT_SECONDS},
                                            {"new_s", "NEW", CELL_NUMBER, UNIT_SECONDS},
                                            {"change_s", "CHANGE", CELL_DIFFERENCE, UNIT_SECONDS}};
    struct section *table =
        answer_table(answer, key, short_text_format("%s that changed, in a mean run", plural).text,
                     columns, COUNT_OF(columns));
    table->shown = request_top(tally->request, USUAL_ROWS);
    rows_sort(tally->rows, "size_s");
    size_t i;
    json_t *row;
    json_array_foreach (tally->rows, i, row) {
        if (json_number_at(row, "size_s") >= NOTABLE_SHARE * tally->whole_s)
            json_array_append(table->rows, row);
        json_object_del(row, "size_s");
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
    tally->whole_s = fmax(tally->whole_s, weights.total_s);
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
            tally->whole_s = fmax(tally->whole_s, group->total_s);
        }
    }
    return NULL;
}

struct error *causes_add(const struct request *request, const entry_list sides[SIDES],
                         struct answer *answer)
{
    static const struct {
        const char *key, *plural;
        struct answer_column subject;
        struct error *(*tally)(struct tally *, const entry_list *, int, bool *);
    } kinds[] = {{"functions", "Functions", {"function", "FUNCTION", CELL_TEXT}, tally_functions},
                 {"spans", "Spans", {"label", "SPAN", CELL_TEXT}, tally_spans}};
    struct error *error = NULL;
    for (size_t kind = 0; !error && kind < COUNT_OF(kinds); kind++) {
        struct tally tally = {request, json_array()};
        bool any[SIDES] = {0};
        for (int side = BASE; !error && side < SIDES; side++)
            error = kinds[kind].tally(&tally, &sides[side], side, &any[side]);
        if (!any[BASE] || !any[NEW])
            json_array_clear(tally.rows);
        add_table(&tally, kinds[kind].key, kinds[kind].plural, kinds[kind].subject, answer);
    }
    return error;
}
