/* The page for one parallel job. */
#include "analyze/cluster/job.h"

#include <math.h>

#include "analyze/cluster/slowest.h"
#include "analyze/page/gpu_section.h"
#include "analyze/page/job_time.h"
#include "analyze/page/opening.h"
#include "analyze/page/pages.h"
#include "analyze/page/rank_details.h"
#include "analyze/page/rank_table.h"
#include "analyze/page/stack_data.h"
#include "analyze/store/jobs.h"
#include "analyze/tables/origin.h"
#include "proc/base/text.h"

enum { NOTABLE_FAILURES = 4 };

static const json_t *row_with_most(const json_t *rows, const char *key)
{
    const json_t *row, *most = NULL;
    size_t i;
    json_array_foreach (rows, i, row)
        if (json_number_at(row, key) > known_or(json_number_at(most, key), -INFINITY))
            most = row;
    return most;
}

static void add_tile(struct page *page, const char *label, struct short_text value)
{
    buffer_format(&page->body, "<div><span>%s</span>", label);
    html_element(&page->body, "b", value.text);
    buffer_add_text(&page->body, "</div>");
}

static void add_tiles(struct page *page, const json_t *job, const struct rank_balance *balance)
{
    const json_t *fullest = row_with_most(json_object_get(job, "nodes"), "peak_memory_bytes");
    buffer_add_text(&page->body, "<div class=\"tiles\">");
    add_tile(page, "Wall time", human_seconds(json_number_at(job, "wall_s")));
    add_tile(page, "CPU time, all ranks", human_seconds(json_number_at(job, "cpu_s")));
    add_tile(page, "Peak memory on a node",
             human_bytes(json_number_at(fullest, "peak_memory_bytes")));
    if (balance->most_work_s > (1 + BALANCED_WITHIN) * balance->mean_work_s)
        add_tile(page, "Slowest rank", plain_number(balance->slowest));
    buffer_add_text(&page->body, "</div>\n");
}

typedef bool section_test(const struct answer *job, const struct section *section);

static bool is_census(const struct answer *job, const struct section *section)
{
    (void)job;
    return section->kind == SECTION_FIELD && text_equal(section->label, "Ranks");
}

static bool is_other_field(const struct answer *job, const struct section *section)
{
    return section->kind == SECTION_FIELD && !is_census(job, section);
}

static bool is_node_table(const struct answer *job, const struct section *section)
{
    return section->rows && section->rows == json_object_get(job->document, "nodes");
}

/* Without the warnings. */
static void add_sections(struct page *page, const struct answer *job, section_test *is_wanted)
{
    struct answer part = {0};
    array_each (section, &job->sections)
        if (is_wanted(job, *section))
            *array_push(&part.sections) = *section;
    render_html(&part, &page->body);
    array_free(&part.sections);
}

/* As in `why`, the findings are those of the slowest rank, since the others wait for it. */
static struct error *add_summary(struct page *page, const struct request *request,
                                 const struct entry *entry, const struct answer *job,
                                 const struct slowest_rank *slowest)
{
    AUTO_RUN struct run run;
    TRY(run_open_whole(&run, slowest->entry));
    run.own_code = request->own_code;
    AUTO_FACTS struct facts facts;
    TRY(facts_gather(&run, &facts));
    facts.ranks = slowest->balance;
    AUTO_ANSWER struct answer notes;
    answer_init(&notes);
    answer_warnings_from(&notes, job->document);
    slowest_rank_add_title(slowest, entry, &notes);
    answer_warnings_from(&notes, run.summary);
    page_open_section(page, "summary", "");
    add_tiles(page, job->document, &slowest->balance);
    page_add_finding_list(page, &facts);
    buffer_add_text(&page->body, "<div id=\"census\">");
    add_sections(page, job, is_census);
    render_html(&notes, &page->body);
    buffer_add_text(&page->body, "</div>");
    page_close_section(page);
    return NULL;
}

/* budget.js draws it from the details of a rank. */
static void add_budget(struct page *page, const struct slowest_rank *slowest)
{
    AUTO_ANSWER struct answer waits;
    answer_init(&waits);
    slowest_rank_add_waits(slowest, &waits);
    page_open_section(page, "budget", "Where the wall time went");
    page_add_scope(page);
    buffer_add_text(&page->body, "<div id=\"others\">");
    render_html(&waits, &page->body);
    buffer_add_text(&page->body, "</div>");
    page_close_section(page);
}

static void list_once(entry_list *list, struct map *unlisted, double rank)
{
    struct entry *entry = rank >= 0 ? map_pointer(unlisted, (uint64_t)rank) : NULL;
    if (!entry)
        return;
    *array_push(list) = entry;
    map_remove(unlisted, (uint64_t)rank);
}

/* First those that a reader would compare, and then by their work. */
static void order_by_interest(const struct entry *entry, const struct answer *job,
                              const struct entry *slowest, entry_list *out)
{
    struct map unlisted = {0};
    array_each (rank, &entry->ranks)
        map_set_pointer(&unlisted, (uint64_t)entry_rank(*rank), *rank);
    AUTO_JSON json_t *rows = json_copy(job->main->rows);
    rows_sort(rows, "cpu_s");
    rows_sort(rows, "work_s");
    size_t count = json_array_size(rows);
    const json_t *notable[] = {json_array_get(rows, 0), json_array_get(rows, count / 2),
                               json_array_get(job->main->rows, 0),
                               row_with_most(rows, "peak_memory_bytes"),
                               json_array_get(rows, count - 1)};
    list_once(out, &unlisted, (double)entry_rank(slowest));
    for (size_t i = 0; i < COUNT_OF(notable); i++)
        list_once(out, &unlisted, json_number_at(notable[i], "rank"));
    for (size_t i = 0; i < NOTABLE_FAILURES; i++) {
        list_once(
            out, &unlisted,
            json_as_number(json_array_get(json_object_get(job->document, "failed_ranks"), i)));
        list_once(
            out, &unlisted,
            json_as_number(json_array_get(json_object_get(job->document, "killed_ranks"), i)));
    }
    for (size_t i = 0; i < count; i++)
        list_once(out, &unlisted, json_number_at(json_array_get(rows, i), "rank"));
    map_deinit(&unlisted);
}

static struct error *add_stacks(struct page *page, const struct request *request,
                                const struct entry *entry)
{
    if (entry->has_stacks)
        return page_add_job_stacks(page, request, entry);
    page_open_section(page, "stacks", "Flame graph");
    html_element(&page->body, "p class=\"quiet\"",
                 "No rank has stacks. Record the job with runprof --stacks to see them here.");
    page_close_section(page);
    return NULL;
}

static struct error *add_places(struct page *page, const struct answer *job,
                                const struct entry *slowest)
{
    page_open_section(page, "nodes", "Nodes");
    page_add_scope(page);
    rows_sort(json_object_get(job->document, "nodes"), "peak_memory_bytes");
    add_sections(page, job, is_node_table);
    page_close_section(page);
    AUTO_RUN struct run run;
    TRY(run_open_whole(&run, slowest));
    AUTO_ANSWER struct answer origin;
    answer_init(&origin);
    TRY(origin_add(&run, &origin));
    page_open_section(
        page, "machine",
        short_text_format("Machine and command of rank %ld", entry_rank(slowest)).text);
    render_html(&origin, &page->body);
    page_close_section(page);
    return NULL;
}

struct error *page_of_job(struct page *page, const struct request *request,
                          const struct entry *entry)
{
    AUTO_ANSWER struct answer job;
    answer_init(&job);
    struct request in_order = *request;
    in_order.format = FORMAT_JSON;
    TRY(job_add(&in_order, entry, &job));
    AUTO_SLOWEST_RANK struct slowest_rank slowest = {0};
    TRY(slowest_rank_find(entry, request, &slowest));
    page->title = select_caption(entry);
    json_set_number(json_section(page->data, "job"), "slowest", (double)entry_rank(slowest.entry));
    TRY(add_summary(page, request, entry, &job, &slowest));
    add_budget(page, &slowest);
    page_open_section(page, "ranks", "Ranks");
    page_add_scope(page);
    add_sections(page, &job, is_other_field);
    page_add_ranks(page, &job);
    page_close_section(page);
    TRY(page_add_rank_timers(page, request, entry));
    TRY(page_add_job_time(page, entry));
    TRY(page_add_job_gpus(page, entry));
    TRY(add_stacks(page, request, entry));
    AUTO_ENTRIES entry_list ranks = {0};
    order_by_interest(entry, &job, slowest.entry, &ranks);
    TRY(page_add_rank_details(page, request, &ranks));
    return add_places(page, &job, slowest.entry);
}
