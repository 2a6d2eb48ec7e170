#include "analyze/page/import_section.h"

#include "analyze/model/imports.h"
#include "analyze/page/sections.h"
#include "analyze/tables/hot_imports.h"

enum { USUAL_ROWS = 10 };

void import_section_add(struct page *page, const struct weights *running, struct live_table *out)
{
    *out = (struct live_table){0};
    AUTO_ANSWER struct answer answer;
    answer_init(&answer);
    hot_imports_add(running, USUAL_ROWS, &answer);
    if (!json_array_size(answer.main->rows))
        return;
    json_t *list = live_section_add(page, "imports", "Imports", &answer);
    live_table_add(list, "imports", answer.main, TEXTS("module"), out);
}

struct import_scan {
    const struct weights *running;
    const struct imports *imports;
    const long *item_of_use;
    struct ledger *self, *total;
};

static void add_sample(void *context, const struct stack_sample *sample)
{
    const struct import_scan *scan = context;
    const struct import_use *uses = scan->imports->uses.items;
    size_t count = scan->imports->uses.count;
    double seconds = weights_of_sample(scan->running, sample);
    for (size_t use = bisect(i, 0, count, uses[i].stack < sample->stack);
         use < count && uses[use].stack == sample->stack; use++) {
        ledger_add_sample(scan->total, scan->item_of_use[use], sample, seconds);
        if (uses[use].is_self)
            ledger_add_sample(scan->self, scan->item_of_use[use], sample, seconds);
    }
}

struct error *import_section_add_run(const struct live_table *table,
                                     const struct run_choices *choices,
                                     const struct weights *running)
{
    if (!table->item_of_key.count)
        return NULL;
    AUTO_IMPORTS struct imports imports = imports_find(&running->profile, &running->seconds);
    AUTO_FREE long *item_of_use = allocate(imports.uses.count, sizeof *item_of_use);
    for (size_t use = 0; use < imports.uses.count; use++)
        item_of_use[use] = live_table_item(table, TEXTS(imports.uses.items[use].package));
    AUTO_LEDGER struct ledger self = ledger_start(choices, "imports", "self_s", UNIT_SECONDS);
    AUTO_LEDGER struct ledger total = ledger_start(choices, "imports", "total_s", UNIT_SECONDS);
    return samples_scan(choices->run, running->seconds.count, LEDGER_SAMPLE_COLUMNS, add_sample,
                        &(struct import_scan){running, &imports, item_of_use, &self, &total});
}

struct error *page_add_imports(const struct run_page *on)
{
    if (!on->facts->has_stacks)
        return NULL;
    AUTO_LIVE_TABLE struct live_table table;
    import_section_add(on->page, &on->facts->running, &table);
    return import_section_add_run(&table, on->choices, &on->facts->running);
}
