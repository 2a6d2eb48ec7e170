#include "analyze/page/rank_details.h"

#include <math.h>

#include "analyze/model/weights.h"
#include "analyze/page/job_time.h"
#include "analyze/page/opening.h"
#include "analyze/page/rank_table.h"
#include "analyze/page/time_data.h"
#include "analyze/store/jobs.h"
#include "analyze/tables/budget_table.h"
#include "proc/base/text.h"

/* The details get what the rest of the page leaves, up to a limit. Full ones get half of that. */
enum { PAGE_BYTES = 4300 * 1000, MOST_BYTES = 2400 * 1000, MOST_FULL_RANKS = 32 };
enum { OUTLINE_VALUES = 10000, FEWEST_STEPS = 12, MOST_STEPS = 400 };

static const struct rank_question {
    const char *id, *heading;
    question *ask;
    const char *by;
} questions[] = {
    {"files", "Files", ask_files},
    {"memory", "Memory", ask_memory},
    {"roles", "Who used what", ask_procs, "role"},
    {"threads", "Threads", ask_procs, "thread"},
};
enum { QUESTIONS = COUNT_OF(questions) };

struct details {
    struct page *page;
    const struct request *request;
    size_t room_bytes, outline_steps, bytes;
    struct buffer answers[QUESTIONS];
};

/* Of one rank. Nothing is shown of the page's body. */
struct detail {
    struct page page;
    struct buffer answers[QUESTIONS];
};

static void detail_deinit(struct detail *detail)
{
    buffer_deinit(&detail->page.body);
    json_decref(detail->page.data);
    for (size_t i = 0; i < QUESTIONS; i++)
        buffer_deinit(&detail->answers[i]);
}

static size_t size_of(const json_t *data)
{
    return json_dumpb(data, NULL, 0, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));
}

static void add_answer(struct buffer *out, const struct rank_question *asked,
                       struct request request, const struct entry *rank)
{
    char *path = rank->path;
    request.operands = (text_array){&path, 1};
    request.by = asked->by;
    AUTO_ANSWER struct answer answer;
    answer_init(&answer);
    AUTO_ERROR struct error *error = asked->ask(&request, &answer);
    if (error || !answer.main || !json_array_size(answer.main->rows))
        return;
    json_object_del(answer.document, "warnings");
    buffer_format(out, "<div data-of-rank=\"%ld\" hidden>", entry_rank(rank));
    render_html(&answer, out);
    buffer_add_text(out, "</div>");
}

static struct error *read_detail(const struct details *details, const struct entry *rank,
                                 bool in_full, struct detail *out)
{
    json_t *data = out->page.data;
    AUTO_RUN struct run run;
    TRY(run_open_whole(&run, rank));
    run.own_code = details->request->own_code;
    AUTO_WEIGHTS struct weights weights = {0};
    AUTO_BUDGET struct budget budget = {0};
    TRY(weights_start(&run, &weights));
    const struct profile *profile = run_has_stacks(&run) ? &weights.profile : NULL;
    TRY(in_full ? budget_read_by_step(&run, profile, &budget)
                : budget_read(&run, profile, &budget));
    json_object_set_new(data, "timers", rank_timers(details->page, rank));
    if (!in_full) {
        budget_data_set_whole(data, &run, &budget);
        return time_outline_set(data, &run, details->outline_steps);
    }
    json_object_set_new(data, "isFull", json_true());
    for (size_t i = 0; i < QUESTIONS; i++)
        add_answer(&out->answers[i], &questions[i], *details->request, rank);
    page_add_budget(&out->page, &budget);
    return page_add_time(&out->page, &run);
}

static struct error *add_if_room(struct details *details, const struct entry *rank, bool in_full,
                                 size_t most_bytes, bool *added)
{
    __attribute__((cleanup(detail_deinit))) struct detail detail = {.page.data = json_object()};
    TRY(read_detail(details, rank, in_full, &detail));
    size_t bytes = details->bytes + size_of(detail.page.data);
    for (size_t i = 0; i < QUESTIONS; i++)
        bytes += detail.answers[i].length;
    *added = bytes <= most_bytes;
    if (!*added)
        return NULL;
    details->bytes = bytes;
    json_object_set(json_section(json_section(details->page->data, "job"), "details"),
                    short_text_format("%ld", entry_rank(rank)).text, detail.page.data);
    for (size_t i = 0; i < QUESTIONS; i++)
        buffer_add_text(&details->answers[i], buffer_text(&detail.answers[i]));
    return NULL;
}

static struct error *add_ranks(struct details *details, const entry_list *ranks)
{
    size_t held = 0;
    for (bool added = true; added && held < ranks->count && held < MOST_FULL_RANKS; held += added)
        TRY(add_if_room(details, ranks->items[held], true,
                        held ? details->room_bytes / 2 : SIZE_MAX, &added));
    for (bool added = true; added && held < ranks->count; held += added)
        TRY(add_if_room(details, ranks->items[held], false, details->room_bytes, &added));
    return NULL;
}

struct error *page_add_rank_details(struct page *page, const struct request *request,
                                    const entry_list *ranks)
{
    double steps = fmin(fmax(OUTLINE_VALUES / (double)ranks->count, FEWEST_STEPS), MOST_STEPS);
    double left_bytes = PAGE_BYTES - (double)(page->body.length + size_of(page->data));
    struct details details = {page, request, (size_t)fmin(fmax(left_bytes, 0), MOST_BYTES),
                              (size_t)steps};
    struct error *error = add_ranks(&details, ranks);
    for (size_t i = 0; i < QUESTIONS; i++) {
        if (details.answers[i].length) {
            page_open_section(page, questions[i].id, questions[i].heading);
            page_add_scope(page);
            buffer_add_text(&page->body, buffer_text(&details.answers[i]));
            page_close_section(page);
        }
        buffer_deinit(&details.answers[i]);
    }
    return error;
}
