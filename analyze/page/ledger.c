#include "analyze/page/ledger.h"

#include <math.h>

#define FINEST_S 1e-6
#define LATEST_S 1e9
#define LARGEST_PACKED 1e18
/* Times are rounded, so a stretch may seem to reach just past the edge of a phase. */
#define EDGE_SHARE 0.001

enum { MOST_CUTS = 2000000, FIRST_SLICES = 1 << 20, MERGED_TICKS = 1 << 24 };
/* More cells are gathered than are kept, so that `fit` can choose which to merge. */
enum { GATHERED_PER_KEPT = 3, LEAST_GATHERED = 40000 };
enum { IN_ANY_SPAN = -1 };

/* The time over which a cell's amount is taken to be spread. */
enum spread { SPREAD_ALWAYS, SPREAD_NOT_IDLE, SPREAD_IDLE };

/* Only cells of one account are ever merged. */
struct account {
    int32_t item, owner, span, spread;
};

struct ledger_cell {
    struct account account;
    struct stretch when;
    double amount;
    bool is_rough; /* the amount lies somewhere in its stretch, rather than all along it */
};

struct ledger ledger_start(const struct run_choices *choices, const char *subject,
                           const char *figure, enum unit unit)
{
    return (struct ledger){.choices = choices,
                           .name = short_text_format("%s.%s", subject, figure),
                           .unit = unit,
                           .most_cells = USUAL_LEDGER_CELLS,
                           .slice_s = FINEST_S};
}

static struct ledger_cell merged(const struct ledger *ledger, const struct ledger_cell *a,
                                 const struct ledger_cell *b)
{
    bool coincide = a->when.start_s == b->when.start_s && a->when.end_s == b->when.end_s;
    return (struct ledger_cell){
        a->account,
        {fmin(a->when.start_s, b->when.start_s), fmax(a->when.end_s, b->when.end_s)},
        ledger->keeps_highest ? fmax(a->amount, b->amount) : a->amount + b->amount,
        a->is_rough || b->is_rough || !coincide};
}

static void gather(struct ledger *ledger, struct ledger_cell cell)
{
    const struct {
        struct account account;
        int64_t first, last;
    } parts = {cell.account, (int64_t)(cell.when.start_s / ledger->slice_s),
               (int64_t)(cell.when.end_s / ledger->slice_s)};
    uint64_t key = hash_bytes(&parts, sizeof parts);
    size_t position = map_number(&ledger->positions, key);
    if (position) {
        struct ledger_cell *known = &ledger->cells.items[position - 1];
        *known = merged(ledger, known, &cell);
        return;
    }
    *array_push(&ledger->cells) = cell;
    map_set_number(&ledger->positions, key, ledger->cells.count);
}

static void make_room(struct ledger *ledger)
{
    double wall_s = ledger->choices->run->wall_s;
    size_t most = LEAST_GATHERED + GATHERED_PER_KEPT * ledger->most_cells;
    while (ledger->cells.count > most && ledger->slice_s <= wall_s) {
        size_t count = ledger->cells.count;
        ledger->slice_s = fmax(2 * ledger->slice_s, wall_s / FIRST_SLICES);
        ledger->cells.count = 0;
        map_deinit(&ledger->positions);
        for (size_t i = 0; i < count; i++)
            gather(ledger, ledger->cells.items[i]);
    }
}

static void add_cell(struct ledger *ledger, struct ledger_cell cell)
{
    double idle_share = window_share(&ledger->choices->idle, cell.when.start_s, cell.when.end_s);
    if (idle_share < EDGE_SHARE)
        cell.account.spread = SPREAD_NOT_IDLE;
    else if (idle_share > 1 - EDGE_SHARE)
        cell.account.spread = SPREAD_IDLE;
    gather(ledger, cell);
    make_room(ledger);
}

/* A long wait may cross millions of spans, so at some point it is no longer cut into pieces. */
static void add_inside(struct ledger *ledger, struct ledger_cell cell, const window *span)
{
    struct stretch when = cell.when;
    if (when.start_s == when.end_s) {
        if (window_includes(span, when.end_s))
            add_cell(ledger, cell);
        return;
    }
    size_t first = bisect(i, 0, span->count, span->items[i].end_s <= when.start_s);
    size_t end = bisect(i, first, span->count, span->items[i].start_s < when.end_s);
    if (end > first + 1)
        ledger->cuts += end - first;
    if (end > first + 1 && ledger->cuts > MOST_CUTS) {
        cell.amount *= window_share(span, when.start_s, when.end_s);
        cell.is_rough = true;
        add_cell(ledger, cell);
        return;
    }
    double pace = cell.amount / (when.end_s - when.start_s);
    for (size_t i = first; i < end; i++) {
        cell.when = (struct stretch){fmax(when.start_s, span->items[i].start_s),
                                     fmin(when.end_s, span->items[i].end_s)};
        cell.amount = pace * (cell.when.end_s - cell.when.start_s);
        add_cell(ledger, cell);
    }
}

static void add_to_every_span(struct ledger *ledger, struct ledger_cell cell)
{
    if (!(cell.amount >= 0) || isinf(cell.amount))
        return;
    cell.when.end_s = fmin(fmax(cell.when.end_s, 0), LATEST_S);
    cell.when.start_s = fmax(fmin(cell.when.start_s, cell.when.end_s), 0);
    add_cell(ledger, cell);
    for (size_t span = 0; span < ledger->choices->spans.count; span++) {
        cell.account.span = (int32_t)span;
        add_inside(ledger, cell, &ledger->choices->spans.items[span]);
    }
}

void ledger_add(struct ledger *ledger, long item, long owner, struct stretch when, double amount)
{
    struct account account = {(int32_t)item, (int32_t)owner, IN_ANY_SPAN};
    add_to_every_span(ledger, (struct ledger_cell){account, when, amount});
}

void ledger_add_gain(struct ledger *ledger, long item, long owner, double time_s, double amount)
{
    if (amount > 0)
        ledger_add(ledger, item, owner, (struct stretch){time_s, time_s}, amount);
}

void ledger_add_sample(struct ledger *ledger, long item, const struct stack_sample *sample,
                       double amount)
{
    if (!(amount > 0))
        return;
    long owner = choices_owner_of_sample(ledger->choices, sample);
    add_to_every_span(ledger, (struct ledger_cell){{(int32_t)item, (int32_t)owner, IN_ANY_SPAN},
                                                   {sample->start_s, sample->end_s},
                                                   amount,
                                                   sample_is_folded(ledger->choices->run, sample)});
}

static int by_account_and_time(const void *left, const void *right)
{
    const struct ledger_cell *a = left, *b = right;
    int order = memcmp(&a->account, &b->account, sizeof a->account);
    return order ? order : COMPARE(a->when.start_s, b->when.start_s);
}

static bool share_account(const struct ledger_cell *a, const struct ledger_cell *b)
{
    return memcmp(&a->account, &b->account, sizeof a->account) == 0;
}

/* The sorted cells of one account. */
struct account_cells {
    struct ledger_cell *first;
    size_t count;
    double amount;
};
typedef ARRAY(struct account_cells) account_list;

static account_list accounts_of(const struct ledger *ledger)
{
    account_list accounts = {0};
    array_each (cell, &ledger->cells) {
        if (!accounts.count || !share_account(array_last(&accounts)->first, cell))
            array_push(&accounts)->first = cell;
        array_last(&accounts)->count++;
        array_last(&accounts)->amount += cell->amount;
    }
    return accounts;
}

static int largest_first(const void *left, const void *right)
{
    const struct account_cells *a = left, *b = right;
    return a->amount != b->amount ? COMPARE(b->amount, a->amount) : COMPARE(a->first, b->first);
}

static void keep_largest_accounts(struct ledger *ledger, size_t most)
{
    account_list accounts = accounts_of(ledger);
    array_sort(&accounts, largest_first);
    ledger->has_shed = accounts.count > most;
    for (size_t i = most; i < accounts.count; i++)
        for (size_t cell = 0; cell < accounts.items[i].count; cell++)
            accounts.items[i].first[cell].account.item = OTHER_ITEMS;
    array_free(&accounts);
    array_sort(&ledger->cells, by_account_and_time);
}

/* How wrong a cell can make the sum of a window, times how likely a window is to cut it. */
static double risk_of(const struct ledger *ledger, const struct ledger_cell *cell)
{
    return (ledger->keeps_highest ? 1 : cell->amount) * (cell->when.end_s - cell->when.start_s);
}

/* Returns the least risk that was refused. */
static double merge_neighbours(struct ledger *ledger, double most_risk)
{
    struct ledger_cell *last = ledger->cells.items;
    double refused = INFINITY;
    for (size_t i = 1; i < ledger->cells.count; i++) {
        const struct ledger_cell *cell = &ledger->cells.items[i];
        struct ledger_cell both = merged(ledger, last, cell);
        double risk = share_account(last, cell) ? risk_of(ledger, &both) : INFINITY;
        if (risk <= most_risk) {
            *last = both;
        } else {
            refused = fmin(refused, risk);
            *++last = *cell;
        }
    }
    ledger->cells.count = (size_t)(last - ledger->cells.items) + 1;
    return refused;
}

static void fit(struct ledger *ledger, size_t most)
{
    keep_largest_accounts(ledger, most / 2);
    double risk = 0;
    while (ledger->cells.count > most && isfinite(risk))
        risk = fmax(1.5 * risk, merge_neighbours(ledger, risk));
}

/* Five bits to a letter, the lowest first. The sixth bit says that more follow. */
void ledger_pack(struct buffer *out, double number)
{
    uint64_t rest = (uint64_t)round(fmin(fmax(number, 0), LARGEST_PACKED));
    for (; rest >= 32; rest /= 32)
        buffer_add_char(out, (char)('?' + 32 + rest % 32));
    buffer_add_char(out, (char)('?' + rest));
}

static void pack_account(struct buffer *out, const struct account_cells *cells, double tick_s,
                         double scale)
{
    const struct account *account = &cells->first->account;
    const double head[] = {account->item + 1, account->owner, account->span + 1, account->spread,
                           (double)cells->count};
    for (size_t i = 0; i < COUNT_OF(head); i++)
        ledger_pack(out, head[i]);
    double last_start = 0;
    for (const struct ledger_cell *cell = cells->first; cell < cells->first + cells->count;
         cell++) {
        double start = round(cell->when.start_s / tick_s), end = round(cell->when.end_s / tick_s);
        ledger_pack(out, start - last_start);
        ledger_pack(out, 2 * (end - start) + cell->is_rough);
        ledger_pack(out, cell->amount * scale);
        last_start = start;
    }
}

static void put(const struct ledger *ledger, double tick_us)
{
    double scale = ledger->unit == UNIT_BYTES ? 1 : ledger->unit == UNIT_SECONDS ? 1e6 : 1e3;
    json_t *ledgers = json_section(ledger->choices->all->data, "ledgers");
    json_t *entry = json_section(json_section(ledgers, "byName"), ledger->name.text);
    json_set_number(entry, "scale", scale);
    json_object_set_new(entry, "keepsHighest", json_boolean(ledger->keeps_highest));
    if (ledger->has_shed)
        json_object_set_new(entry, "hasShed", json_true());
    if (!ledger->cells.count)
        return;
    AUTO_BUFFER struct buffer text = {0};
    ledger_pack(&text, (double)json_array_size(json_list(ledgers, "runs")) - 1);
    ledger_pack(&text, tick_us);
    account_list accounts = accounts_of(ledger);
    array_each (cells, &accounts)
        pack_account(&text, cells, tick_us / 1e6, scale);
    array_free(&accounts);
    json_array_append_new(json_list(entry, "texts"), json_from_text(text.data));
}

void ledger_finish(struct ledger *ledger)
{
    size_t most = ledger->most_cells / ledger->choices->all->run_count;
    bool fits = ledger->cells.count <= most;
    map_deinit(&ledger->positions);
    array_sort(&ledger->cells, by_account_and_time);
    if (!fits)
        fit(ledger, most);
    put(ledger, fits ? 1 : fmax(1, floor(1e6 * ledger->choices->run->wall_s / MERGED_TICKS)));
    array_free(&ledger->cells);
}
