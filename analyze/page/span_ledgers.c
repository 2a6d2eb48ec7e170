/* What lets the table of spans follow the selection. A span belongs to the moment at which it ends.
 */
#include "analyze/model/span_usage.h"
#include "analyze/page/live_table.h"
#include "analyze/page/sections.h"

/* Times are rounded, so one span may seem to begin just before the last has ended. */
#define TOUCHING_SHARE 0.001

struct span_ledgers {
    struct ledger *count, *total, *longest, *cpu, *memory;
};

static void add_group(const struct span_ledgers *ledgers, long item, const struct span_group *group,
                      const usage_points *points)
{
    double each_s = 0;
    array_each (span, &group->stretches) {
        struct stretch end = {span->end_s, span->end_s};
        ledger_add(ledgers->count, item, NO_OWNER, end, 1);
        ledger_add(ledgers->total, item, NO_OWNER, end, span->end_s - span->start_s);
        ledger_add(ledgers->longest, item, NO_OWNER, end, span->end_s - span->start_s);
        struct span_usage usage = span_usage_of(points, *span);
        ledger_add(ledgers->memory, item, NO_OWNER, end, usage.peak_memory_bytes);
        each_s += usage.cpu_s;
    }
    /* The CPU time of spans that overlap cannot be summed. */
    if (item == OTHER_ITEMS ||
        each_s > (1 + TOUCHING_SHARE) * span_usage_of_group(points, group).cpu_s)
        return;
    array_each (span, &group->stretches)
        ledger_add_gain(ledgers->cpu, item, NO_OWNER, span->end_s,
                        span_usage_of(points, *span).cpu_s);
}

static struct error *add_ledgers(const struct run_choices *choices, const struct live_table *table)
{
    const struct run *run = choices->run;
    AUTO_SPANS struct spans spans;
    TRY(spans_read(&run->recording, &run->window, &spans));
    AUTO_LEDGER struct ledger count = ledger_start(choices, "spans", "count", UNIT_COUNT);
    AUTO_LEDGER struct ledger total = ledger_start(choices, "spans", "total_s", UNIT_SECONDS);
    AUTO_LEDGER struct ledger longest = ledger_start(choices, "spans", "max_s", UNIT_SECONDS);
    AUTO_LEDGER struct ledger cpu = ledger_start(choices, "spans", "cpu_s", UNIT_SECONDS);
    AUTO_LEDGER struct ledger memory =
        ledger_start(choices, "spans", "peak_memory_bytes", UNIT_BYTES);
    longest.keeps_highest = memory.keeps_highest = true;
    struct span_ledgers ledgers = {&count, &total, &longest, &cpu, &memory};
    usage_points points = {0};
    struct error *error = usage_points_read(run, &points);
    for (size_t i = 0; i < spans.groups.count; i++)
        add_group(&ledgers, live_table_item(table, TEXTS(spans.labels.texts.items[i])),
                  &spans.groups.items[i], &points);
    array_free(&points);
    return error;
}

struct error *page_add_span_ledgers(const struct run_page *on)
{
    json_t *section = run_page_following(on, "spans");
    if (!section)
        return NULL;
    AUTO_ANSWER struct answer answer;
    answer_init(&answer);
    TRY(ask_spans(on->request, &answer));
    AUTO_LIVE_TABLE struct live_table table;
    live_table_add(json_list(section, "live"), "spans", answer.main, TEXTS("label"), &table);
    return add_ledgers(on->choices, &table);
}
