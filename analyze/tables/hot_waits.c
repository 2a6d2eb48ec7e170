#include "analyze/tables/hot_waits.h"

enum { USUAL_FILES = 5 };

static void add_share(json_t *row, double seconds, const struct weights *weights)
{
    json_set_number(row, "seconds", seconds);
    json_set_number(row, "percent", 100 * seconds / weights->total_s);
}

void hot_waits_add(const struct request *request, const struct weights *weights,
                   struct answer *answer)
{
    struct answer_column columns[] = {{"percent", "SHARE", CELL_NUMBER, UNIT_PERCENT},
                                      {"seconds", "TIME", CELL_NUMBER, UNIT_SECONDS},
                                      {"reason", "REASON", CELL_WORD}};
    json_t *reasons =
        answer_table(answer, "reasons", "By reason", columns, COUNT_OF(columns))->rows;
    for (int activity = weights->clock == CLOCK_WALL ? ACTIVITY_UNCOVERED : ACTIVITY_FILE;
         activity < ACTIVITY_COUNT; activity++) {
        double seconds = weights->activity_s[activity];
        /* CPU time is one row, whether or not it has stacks. */
        if (activity == ACTIVITY_UNCOVERED)
            seconds += weights->activity_s[ACTIVITY_CPU];
        if (!(seconds > 0))
            continue;
        json_t *row = json_add_object(reasons);
        json_set_text(row, "reason", activity_name(activity));
        add_share(row, seconds, weights);
    }
    rows_sort(reasons, "seconds");

    columns[2] = (struct answer_column){"path", "FILE", CELL_TEXT};
    struct section *files = answer_table(answer, "files", "By file", columns, COUNT_OF(columns));
    files->shown = request_top(request, USUAL_FILES);
    AUTO_FREE double *file_s = weights_by_file(weights);
    for (size_t file = 0; file < weights->profile.files.count; file++) {
        if (!(file_s[file] > 0))
            continue;
        json_t *row = json_add_object(files->rows);
        json_set_text(row, "path", weights->profile.files.items[file]);
        add_share(row, file_s[file], weights);
    }
    rows_sort(files->rows, "seconds");
}
