/* rules: the table of findings itself, from which the manual's is made. */
#include "analyze/findings/rules.h"
#include "analyze/commands.h"

struct error *ask_rules(const struct request *request, struct answer *answer)
{
    static const struct answer_column columns[] = {{"code", "code", CELL_WORD},
                                                   {"when", "when", CELL_WORD},
                                                   {"yields_to", "gives way to", CELL_WORD}};
    struct section *table = answer_table(answer, "rows", "", columns, COUNT_OF(columns));
    table->hidden = request->format == FORMAT_TEXT;
    for (const struct rule *const *rule = rule_table; *rule; rule++) {
        json_t *row = json_add_object(table->rows);
        json_set_text(row, "code", (*rule)->code);
        json_set_text(row, "when", (*rule)->when);
        json_set_text(row, "yields_to", (*rule)->yields_to ? (*rule)->yields_to : "");
        if (table->hidden)
            answer_paragraph(answer, "%s: %s.", (*rule)->code, (*rule)->when);
    }
    return NULL;
}
