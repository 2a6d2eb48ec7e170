#include "analyze/tables/hot_imports.h"

#include "analyze/model/imports.h"
#include "analyze/tables/hot_table.h"

void hot_imports_add(const struct weights *weights, size_t shown, struct answer *answer)
{
    static const struct answer_column columns[] = {
        {"self_percent", "SELF", CELL_NUMBER, UNIT_PERCENT},
        {"total_percent", "TOTAL", CELL_NUMBER, UNIT_PERCENT},
        {"self_s", "TIME", CELL_NUMBER, UNIT_SECONDS},
        {"function", "PACKAGE", CELL_TEXT},
        {"total_s"},
        {"module"},
        {"language"},
    };
    struct section *table = answer_table(answer, "rows", "", columns, COUNT_OF(columns));
    table->shown = shown;
    AUTO_IMPORTS struct imports imports = imports_find(&weights->profile, &weights->seconds);
    array_each (cost, &imports.packages) {
        json_t *row = json_add_object(table->rows);
        json_set_text(row, "function", cost->package ? cost->package : "[finding and loading]");
        json_set_text(row, "module", cost->package ? cost->package : "");
        json_set_text(row, "language", cost->package ? "python" : "none");
        hot_set_time(row, "self", cost->self_s, weights->total_s);
        hot_set_time(row, "total", cost->total_s, weights->total_s);
    }
    rows_sort(table->rows, "self_s");
    json_set_number(answer->document, "import_s", weights->total_s > 0 ? imports.seconds : NAN);
    if (imports.seconds > 0 && weights->clock == CLOCK_WAKEUPS)
        answer_paragraph(answer, "Imports make %s of the wakeups.",
                         human_share(imports.seconds / weights->total_s).text);
    else if (imports.seconds > 0)
        answer_paragraph(answer,
                         "Imports take %s, which is %s of this time. A package's total includes "
                         "the others that it imports.",
                         human_seconds(imports.seconds).text,
                         human_share(imports.seconds / weights->total_s).text);
    else if (weights->total_s > 0)
        answer_paragraph(answer, "No sample fell in a Python import.");
}
