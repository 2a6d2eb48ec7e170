/* The page's section on who wakes up, and where each goes back to sleep. */
#include "analyze/page/counter_data.h"
#include "analyze/page/live_table.h"
#include "analyze/page/sections.h"
#include "analyze/tables/hot_table.h"
#include "analyze/tables/wakeups.h"

struct wakeup_scan {
    const struct weights *weights;
    const struct live_table *table;
    struct ledger *ledger;
    struct map items; /* by thread and stack; each is stored as two more than it is */
};

static long find_item(const struct wakeup_scan *scan, const struct thread_life *life, long stack)
{
    const struct run_choices *choices = scan->ledger->choices;
    const struct frame *frame = place_of_stack(&scan->weights->profile, stack).frame;
    if (!frame)
        return OTHER_ITEMS;
    AUTO_FREE char *kind = life ? thread_share_kind(choices->run, &choices->threads, life) : NULL;
    AUTO_FREE char *where = hot_place(frame, true);
    return live_table_item(scan->table, TEXTS(kind, frame_name(frame), where));
}

static void add_sample(void *context, const struct stack_sample *sample)
{
    struct wakeup_scan *scan = context;
    double wakeups = weights_of_sample(scan->weights, sample);
    if (!(wakeups > 0))
        return;
    const struct thread_life *life =
        threads_find(&scan->ledger->choices->threads, sample->process, sample->tid);
    const uintptr_t parts[] = {(uintptr_t)life, (uintptr_t)sample->stack};
    uint64_t key = hash_bytes(parts, sizeof parts);
    if (!map_number(&scan->items, key))
        map_set_number(&scan->items, key, (uintptr_t)(find_item(scan, life, sample->stack) + 2));
    ledger_add_sample(scan->ledger, (long)map_number(&scan->items, key) - 2, sample, wakeups);
}

static struct error *add_ledgers(const struct run_choices *choices, const struct weights *weights,
                                 const struct live_table *table)
{
    AUTO_LEDGER struct ledger length = ledger_start(choices, "run", "length", UNIT_SECONDS);
    ledger_add(&length, 0, NO_OWNER, (struct stretch){0, choices->run->wall_s},
               choices->run->wall_s);
    AUTO_LEDGER struct ledger wakeups = ledger_start(choices, "sleepers", "wakeups", UNIT_COUNT);
    struct wakeup_scan scan = {weights, table, &wakeups};
    struct error *error =
        samples_scan(choices->run, weights->seconds.count,
                     LEDGER_SAMPLE_COLUMNS | COLUMN(STACK_SAMPLE_WAKEUPS), add_sample, &scan);
    map_deinit(&scan.items);
    return error ? error : counter_data_add(choices, "wakeups", METRIC_VOLUNTARY_SWITCHES);
}

struct error *page_add_wakeups(const struct run_page *on)
{
    const struct weights *waiting = &on->facts->waiting;
    if (!(waiting->total_s + waiting->left_out_s > 0))
        return NULL;
    AUTO_SLEEPERS struct sleepers sleepers;
    TRY(sleepers_read(on->choices->run, &sleepers));
    if (!sleepers.weights.waits.count)
        return NULL;
    AUTO_ANSWER struct answer answer;
    answer_init(&answer);
    wakeups_add_sleepers(on->request, &sleepers, "", &answer);
    const struct section *rows = answer.sections.items[0];
    if (!json_array_size(rows->rows))
        return NULL;
    answer_paragraph(&answer,
                     "%.0f wakeups, each under the line that went to sleep. Parked threads count.",
                     sleepers.wakeups);
    json_t *list = live_section_add(on->page, "wakeups", "Wakeups", &answer);
    AUTO_LIVE_TABLE struct live_table table;
    live_table_add(list, "sleepers", rows, TEXTS("thread", "function", "where"), &table);
    return add_ledgers(on->choices, &sleepers.weights, &table);
}
