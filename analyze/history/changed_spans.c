#include "analyze/history/changed_spans.h"

#include <math.h>

#include "analyze/model/run.h"
#include "analyze/model/spans.h"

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
                              ? tally_credit(tally, label, side, group->total_s / (double)count)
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

struct error *changed_spans_add(const struct request *request, const entry_list sides[SIDES],
                                struct answer *answer)
{
    struct tally tally = {request, &in_seconds, json_array()};
    bool any[SIDES] = {0};
    struct error *error = NULL;
    for (int side = BASE; !error && side < SIDES; side++)
        error = tally_spans(&tally, &sides[side], side, &any[side]);
    if (!any[BASE] || !any[NEW])
        json_array_clear(tally.rows);
    tally_finish(&tally, "spans", "Spans", (struct answer_column){"label", "SPAN", CELL_TEXT},
                 answer);
    return error;
}
