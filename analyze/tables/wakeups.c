#include "analyze/tables/wakeups.h"

#include <math.h>

#include "analyze/tables/hot_table.h"
#include "proc/base/text.h"

enum { USUAL_SLEEPERS = 6 };

void wakeups_add_sleepers(const struct request *request, const struct sleepers *sleepers,
                          const char *heading, struct answer *answer)
{
    static const struct answer_column columns[] = {
        {"percent", "SHARE", CELL_NUMBER, UNIT_PERCENT},
        {"wakeups_per_s", "RATE", CELL_NUMBER, UNIT_PER_S},
        {"thread", "THREAD", CELL_TEXT},
        {"reason", "WAITS ON", CELL_WORD},
        {"function", "FUNCTION", CELL_TEXT, .shown_key = "qualified_name"},
        {"where", "WHERE", CELL_TEXT},
        {"wakeups"},
        {"module"},
        {"language"},
        {"qualified_name"},
    };
    struct section *table = answer_table(answer, "sleepers", heading, columns, COUNT_OF(columns));
    table->shown = request_top(request, USUAL_SLEEPERS);
    array_each (sleeper, &sleepers->ranked) {
        if (sleeper->wakeups < 0.5)
            break;
        json_t *row = json_add_object(table->rows);
        AUTO_FREE char *where = hot_place(sleeper->place.frame, true);
        hot_set_frame(row, sleeper->place.frame);
        json_set_text(row, "where", where);
        json_set_text(row, "thread", *sleeper->thread ? sleeper->thread : NULL);
        json_set_text(row, "reason",
                      activity_is_wait(sleeper->activity) ? activity_name(sleeper->activity)
                                                          : NULL);
        json_set_number(row, "wakeups", sleeper->wakeups);
        json_set_number(row, "wakeups_per_s", sleeper->wakeups / sleepers->length_s);
        json_set_number(row, "percent", 100 * sleeper->wakeups / sleepers->wakeups);
    }
}

static void show_as_counts(struct section *table)
{
    array_each (column, &table->columns) {
        if (column->unit != UNIT_SECONDS)
            continue;
        column->unit = UNIT_COUNT;
        if (column->heading && text_equal(column->heading, "TIME"))
            column->heading = "WAKEUPS";
    }
}

struct error *wakeups_finish(const struct request *request, struct run *run,
                             const struct weights *weights, struct answer *answer)
{
    array_each (section, &answer->sections)
        show_as_counts(*section);
    json_set_number(answer->document, "wakeups", weights->total_s);
    if (run && !request->function) {
        AUTO_SLEEPERS struct sleepers sleepers;
        TRY(sleepers_read(run, &sleepers));
        wakeups_add_sleepers(request, &sleepers, "By thread", answer);
    }
    weights_warn_of_folds(weights, answer);
    answer_paragraph(answer,
                     "%.0f wakeups, each under the stack that went to sleep. Parked threads count.",
                     weights->total_s);
    return NULL;
}
