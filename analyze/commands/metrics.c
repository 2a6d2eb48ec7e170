/* metrics: the metric table itself, from which the manual's is made. */
#include "proc/metrics.h"
#include "analyze/commands.h"

struct error *ask_metrics(const struct request *request, struct answer *answer)
{
    static const struct answer_column columns[] = {{"metric", "METRIC", CELL_WORD},
                                                   {"found_in", "IN", CELL_WORD},
                                                   {"meaning", "MEANING", CELL_TEXT},
                                                   {"unit"},
                                                   {"better"}};
    struct section *table = answer_table(answer, "rows", "", columns, COUNT_OF(columns));
    table->shown = request_top(request, 0);
    table->hidden = request->format == FORMAT_TEXT;
    json_t *lines = request->format == FORMAT_TEXT ? answer_lines(answer, "") : NULL;
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        const struct metric_info *info = &metric_table[metric];
        const char *found_in = "summary";
        if (metric < COUNTER_COUNT)
            found_in = "both";
        else if (metric < SERIES_COUNT)
            found_in = "series";
        json_t *row = json_add_object(table->rows);
        json_set_text(row, "metric", info->name);
        json_set_text(row, "found_in", found_in);
        json_set_text(row, "meaning", info->help);
        json_set_text(row, "unit", unit_symbol(info->unit));
        json_set_text(row, "better", info->higher_is_better ? "higher" : "lower");
        if (lines) {
            lines_add(lines, "%s%s", info->name,
                      metric_in_summary(metric) ? "" : " (a series only)");
            lines_add(lines, "    %s", info->help);
        }
    }
    if (lines) {
        lines_add(lines, SPAN_PREFIX "LABEL");
        lines_add(lines, "    The total time of a span or timer; for a job, on its slowest rank");
    }
    return NULL;
}
