#include "analyze/history/changed_functions.h"

#include <math.h>

#include "analyze/model/pool.h"
#include "analyze/tables/hot_table.h"
#include "proc/base/text.h"
#include "writer/reduce/own_places.h"
#include "writer/reduce/views.h"
#include "writer/summary/summary.h"

enum part { COMPUTING, WAITING, BOTH, PARTS };

struct reading {
    const struct request *request;
    struct tally tallies[PARTS];
    bool has_python;
};

/* One run's stacks, as the user asked to see them. */
struct run_view {
    const struct profile *whole;
    struct profile shown;
    int side;
};

enum clock clock_compared(const struct request *request)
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

static char *row_key(const struct frame *frame, const char *reason)
{
    return text_format("%s\n%s\n%s", frame->function, frame->module, reason ? reason : "");
}

/* The library call that takes most of each function's time, on the side where that is longer. */
static void name_calls(struct tally *tally, const struct run_view *view,
                       const number_array *seconds, const char *reason)
{
    place_array places;
    places_rank(view->whole, seconds, RANK_FUNCTION, &places);
    array_each (place, &places) {
        AUTO_FREE char *key = row_key(place->frame, reason);
        size_t index;
        if (!place->frame->is_own || !names_find(&tally->keys, key, &index))
            continue;
        json_t *row = json_array_get(tally->rows, index);
        if (view->side == BASE || json_number_at(row, "change_s") > 0)
            place_set_call(row, place);
    }
    array_free(&places);
}

/* `reason` is that of a wait, or NULL. */
static void credit_functions(struct reading *reading, enum part part, const struct run_view *view,
                             const number_array *seconds, const char *reason)
{
    const struct request *request = reading->request;
    struct tally *tally = &reading->tallies[part];
    struct ranking_rules rules = {RANK_FUNCTION, .inlined_own_time = request->own,
                                  .python_only = request->python};
    ranking ranks = {0};
    profile_rank(&view->shown, seconds, &rules, &ranks);
    array_each (rank, &ranks) {
        if (!(rank->self_s > 0))
            continue;
        AUTO_FREE char *key = row_key(rank->frame, reason);
        json_t *row = tally_credit_run(tally, key, view->side, rank->self_s);
        if (row) {
            hot_set_frame(row, rank->frame);
            /* Methods of one name share a row, since one side may not know their classes. */
            json_object_del(row, "qualified_name");
        }
        if (row && reason)
            json_set_text(row, "reason", reason);
        if (frame_is_interpreted(rank->frame))
            reading->has_python = true;
    }
    array_free(&ranks);
    if (request->own)
        name_calls(tally, view, seconds, reason);
}

static void credit_waits(struct reading *reading, const struct run_view *view,
                         const struct weights *wall)
{
    for (int activity = 0; activity < ACTIVITY_COUNT; activity++) {
        if (!activity_is_wait(activity) || !(wall->activity_s[activity] > 0))
            continue;
        AUTO_NUMBERS number_array seconds = {0};
        array_extend(&seconds, wall->seconds.count);
        array_each (wait, &wall->waits)
            if ((int)wait->activity == activity)
                seconds.items[wait->stack] += wait->seconds;
        credit_functions(reading, WAITING, view, &seconds, activity_name(activity));
    }
    /* That the machine was busy is no function's doing. */
    json_t *row = tally_credit_run(&reading->tallies[WAITING], NO_CORE, view->side,
                                   wall->activity_s[ACTIVITY_RUNQUEUE]);
    if (row) {
        hot_set_frame(row, &(struct frame){NO_CORE, "", "", .kind = FRAME_MARKER});
        json_set_text(row, "reason", activity_name(ACTIVITY_RUNQUEUE));
    }
}

static struct error *credit_clock(struct reading *reading, const struct entry *entry, int side,
                                  enum clock clock)
{
    const struct request *request = reading->request;
    AUTO_WEIGHTS struct weights weights = {.clock = clock};
    TRY(pool_add_whole(&weights, entry, request));
    struct run_view view = {
        &weights.profile, request->own ? view_own(&weights.profile) : view_folded(&weights.profile),
        side};
    if (clock == CLOCK_CPU)
        credit_functions(reading, COMPUTING, &view, &weights.seconds, NULL);
    else
        credit_waits(reading, &view, &weights);
    if (clock == clock_compared(request))
        credit_functions(reading, BOTH, &view, &weights.seconds, NULL);
    for (int part = 0; part < PARTS; part++)
        reading->tallies[part].whole = fmax(reading->tallies[part].whole, weights.total_s);
    profile_deinit(&view.shown);
    return NULL;
}

void latest_with_stacks(const entry_list *runs, entry_list *out)
{
    for (size_t i = runs->count; i-- > 0 && out->count < RUNS_READ;)
        if (runs->items[i]->has_stacks)
            *array_push(out) = runs->items[i];
}

static struct error *read_sides(struct reading *reading, const entry_list sides[SIDES],
                                struct answer *answer)
{
    const struct request *request = reading->request;
    AUTO_ENTRIES entry_list base = {0}, new = {0};
    latest_with_stacks(&sides[BASE], &base);
    latest_with_stacks(&sides[NEW], &new);
    if (!base.count || !new.count) {
        if ((request->own || request->python) &&
            !summary_has_warning(answer->document, "no-stacks"))
            answer_warn(answer, "no-stacks",
                        "--%s needs stacks on both sides, and runs of %s have none; record them "
                        "with: runprof --stacks COMMAND",
                        request->own ? "own" : "python", base.count ? "NEW" : "BASE");
        return NULL;
    }
    const entry_list *read[SIDES] = {&base, &new};
    for (int side = BASE; side < SIDES; side++) {
        for (int part = 0; part < PARTS; part++)
            reading->tallies[part].runs[side] = (double)read[side]->count;
        array_each (entry, read[side]) {
            TRY(credit_clock(reading, *entry, side, CLOCK_CPU));
            if (clock_compared(request) == CLOCK_WALL)
                TRY(credit_clock(reading, *entry, side, CLOCK_WALL));
        }
    }
    if (request->python && !reading->has_python &&
        !summary_has_warning(answer->document, "no-python"))
        answer_warn(answer, "no-python",
                    "--python: the stacks of some of these runs hold no Python");
    return NULL;
}

static void add_table(struct tally *tally, enum part part, const char *caption,
                      struct answer *answer)
{
    static const char *const keys[PARTS] = {"functions_cpu", "functions_waiting", "functions"},
                             *const subjects[PARTS] = {"CPU time", "Waiting", "Time"};
    struct section *table =
        tally_finish(tally, NULL, subjects[part],
                     (struct answer_column){"function", "FUNCTION", CELL_TEXT}, answer);
    *array_push(&table->columns) = (struct answer_column){"reason", "WAITS ON", CELL_WORD};
    if (part == COMPUTING)
        *array_push(&table->columns) = (struct answer_column){"call", "CALLS", CELL_TEXT};
    table->hidden = part == BOTH;
    if (*caption) {
        AUTO_FREE char *heading = text_format("%s that changed: %s", subjects[part], caption);
        text_replace(&table->label, heading);
        table->label_is_whole = true;
    }
    size_t i;
    json_t *row;
    json_array_foreach (table->rows, i, row)
        json_set_text(row, "group", caption);
    json_array_extend(json_list(answer->document, keys[part]), table->rows);
}

struct error *changed_functions_add(const struct request *request, const entry_list sides[SIDES],
                                    const char *caption, struct answer *answer)
{
    struct reading reading = {request};
    for (int part = 0; part < PARTS; part++)
        reading.tallies[part] = (struct tally){request, &in_seconds, json_array()};
    struct error *error = read_sides(&reading, sides, answer);
    for (int part = 0; part < PARTS; part++)
        add_table(&reading.tallies[part], part, caption, answer);
    return error;
}
