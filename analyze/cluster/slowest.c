#include "analyze/cluster/slowest.h"

#include "analyze/model/budget_words.h"
#include "analyze/model/gpu_rows.h"
#include "analyze/model/weights.h"
#include "analyze/store/select.h"
#include "analyze/tables/budget_table.h"
#include "proc/base/text.h"

enum { SHOWN_WAITS = 5 };

struct rank_time {
    double wall_s, busy_s, work_s;
    json_t *rows;
};

static struct error *read_rank(const struct entry *rank, const struct request *request,
                               struct rank_time *out)
{
    AUTO_ANSWER struct answer unused;
    answer_init(&unused);
    AUTO_RUN struct run run;
    TRY(run_open(&run, rank->path, request, &unused));
    AUTO_WEIGHTS struct weights weights = {0};
    AUTO_BUDGET struct budget budget = {0};
    TRY(weights_start(&run, &weights));
    TRY(budget_read(&run, rank->has_stacks ? &weights.profile : NULL, &budget));
    /* Without stacks, a wait may well be one in MPI. */
    double idle_s = budget.cause_s[rank->has_stacks ? CAUSE_MPI : CAUSE_WAITING];
    *out = (struct rank_time){budget.wall_s, budget.wall_s - idle_s, budget_own_s(&budget) - idle_s,
                              json_array()};
    budget_rows(&budget, 0, out->rows);
    return NULL;
}

/* `sums` has a row for each cause and place. */
static void add_waits(json_t *sums, const json_t *rows)
{
    size_t i;
    const json_t *row;
    json_array_foreach (rows, i, row) {
        const char *cause = json_text_at(row, "cause"), *where = json_text_at(row, "where");
        if (text_equal(cause, cause_names[CAUSE_COMPUTING]) ||
            text_equal(cause, cause_names[CAUSE_UNSEEN]))
            continue;
        AUTO_FREE char *key = text_format("%s %s", cause, where);
        json_t *sum = json_section(sums, key);
        json_set_text(sum, "cause", cause);
        json_set_text(sum, "where", where);
        json_set_number(sum, "seconds",
                        known_sum(json_number_at(sum, "seconds"), json_number_at(row, "seconds")));
    }
}

static void take_means(json_t *sums, double others, double others_wall_s, struct slowest_rank *out)
{
    const char *key;
    json_t *sum;
    out->waits = json_array();
    json_object_foreach (sums, key, sum) {
        double seconds = json_number_at(sum, "seconds");
        json_set_number(sum, "seconds", seconds / others);
        json_set_number(sum, "percent", 100 * seconds / others_wall_s);
        json_array_append(out->waits, sum);
        if (text_equal(json_text_at(sum, "cause"), cause_names[CAUSE_MPI]))
            out->balance.mean_wait_s += seconds / others;
    }
    rows_sort(out->waits, "seconds");
}

struct error *slowest_rank_find(const struct entry *job, const struct request *request,
                                struct slowest_rank *out)
{
    out->entry = job->ranks.count ? job->ranks.items[0] : job;
    array_each (rank, &job->ranks)
        out->by_stacks |= (*rank)->has_stacks;
    AUTO_JSON json_t *sums = json_object(), *slowest_rows = NULL;
    struct rank_time slowest = {.busy_s = -1};
    struct rank_balance *balance = &out->balance;
    double wall_s = 0, work_s = 0;
    array_each (rank, &job->ranks) {
        /* A rank that ended before the window has no part in it. */
        if ((*rank)->has_stacks != out->by_stacks ||
            request->from_s > (*rank)->metrics[METRIC_WALL])
            continue;
        struct rank_time time;
        TRY(read_rank(*rank, request, &time));
        AUTO_JSON json_t *other_rows = time.rows;
        balance->count++;
        wall_s += time.wall_s;
        work_s += time.work_s;
        if (time.busy_s > slowest.busy_s) {
            slowest = time;
            out->entry = *rank;
            other_rows = slowest_rows;
            slowest_rows = time.rows;
        }
        add_waits(sums, other_rows);
    }
    if (!parse_number(entry_field(out->entry, "rank"), &balance->slowest))
        balance->slowest = NAN;
    balance->most_work_s = slowest.work_s;
    balance->mean_work_s = work_s / balance->count;
    if (balance->count > 1)
        take_means(sums, balance->count - 1, wall_s - slowest.wall_s, out);
    AUTO_GPU_ROWS struct gpu_rows gpus;
    TRY(gpu_rows_of_job(job, NULL, &gpus));
    balance->allotted_gpus = gpus.allotted;
    balance->unused_gpus = gpus.unused;
    return NULL;
}

void slowest_rank_deinit(struct slowest_rank *slowest)
{
    json_decref(slowest->waits);
}

void slowest_rank_add_title(const struct slowest_rank *slowest, const struct entry *job,
                            struct answer *answer)
{
    const struct rank_balance *balance = &slowest->balance;
    AUTO_FREE char *caption = select_caption(job);
    answer_title(answer, "Wall time of the slowest rank of %s", caption);
    answer_field(answer, "Slowest",
                 "rank %s on %s, with %s of work against a mean of %s in %.0f rank%s",
                 plain_number(balance->slowest).text, slowest->entry->host,
                 human_seconds(balance->most_work_s).text, human_seconds(balance->mean_work_s).text,
                 balance->count, text_plural(balance->count));
    json_set_number(answer->document, "slowest_rank", balance->slowest);
    json_set_number(answer->document, "ranks", balance->count);
    if (!slowest->by_stacks)
        answer_warn(
            answer, "polling-unknown",
            "without stacks, polling in MPI counts as work, so another rank may be the slowest");
    else if (balance->count < (double)job->ranks.count)
        answer_warn(answer, "ranks-left-out", "only %.0f of %zu ranks have stacks to compare",
                    balance->count, job->ranks.count);
}

void slowest_rank_add_waits(const struct slowest_rank *slowest, struct answer *answer)
{
    static const struct answer_column columns[] = {{"percent", "SHARE", CELL_NUMBER, UNIT_PERCENT},
                                                   {"seconds", "TIME", CELL_NUMBER, UNIT_SECONDS},
                                                   {"cause", "CAUSE", CELL_WORD},
                                                   {"where", "WHERE", CELL_TEXT}};
    if (!slowest->waits)
        return;
    struct section *table =
        answer_table(answer, "others", "What the other ranks waited for, on average", columns,
                     COUNT_OF(columns));
    table->shown = SHOWN_WAITS;
    json_array_extend(table->rows, slowest->waits);
}
