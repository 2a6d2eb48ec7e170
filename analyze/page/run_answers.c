#include "analyze/page/run_answers.h"

#include "proc/base/text.h"

/* Each label has the recording read several times over, so a large one gets fewer. */
enum { MOST_LABELS = 24 };
#define MOST_REREAD_BYTES (48 * MIB)

/* False if there is no answer. */
static bool ask_for_rows(question *ask, const struct request *request, struct answer *answer)
{
    answer_init(answer);
    AUTO_ERROR struct error *error = ask(request, answer);
    return !error && answer->main && json_array_size(answer->main->rows);
}

/* The page shows the run's warnings once, at its top. */
static bool ask_quietly(question *ask, const struct request *request, struct answer *answer)
{
    bool has_rows = ask_for_rows(ask, request, answer);
    json_object_del(answer->document, "warnings");
    return has_rows;
}

/* With the answer's sections from `first` up to, but not including, `end`. */
static void add_part(struct page *page, const char *id, const char *heading,
                     const struct answer *answer, size_t first, size_t end)
{
    struct answer part = *answer;
    part.sections.items += first;
    part.sections.count = end - first;
    page_open_section(page, id, heading);
    page_add_scope(page);
    render_html(&part, &page->body);
    page_close_section(page);
}

static void add_whole(struct page *page, const char *id, const char *heading,
                      const struct answer *answer)
{
    add_part(page, id, heading, answer, 0, answer->sections.count);
}

/* The number of sections, if no table has those rows. */
static size_t position_of(const struct answer *answer, const json_t *rows)
{
    size_t position = 0;
    while (position < answer->sections.count &&
           (!rows || answer->sections.items[position]->rows != rows))
        position++;
    return position;
}

static void set_heading(struct section *table, const char *key, const char *heading)
{
    array_each (column, &table->columns)
        if (text_equal(column->key, key))
            column->heading = heading;
}

/* The rows with only those members, whose names are separated by spaces. */
static json_t *members_of(const json_t *rows, const char *names)
{
    json_t *out = json_array(), *row, *value;
    size_t i;
    const char *name;
    json_array_foreach (rows, i, row) {
        if (i == HTML_MOST_ROWS)
            break;
        json_t *kept = json_add_object(out);
        json_object_foreach (row, name, value)
            if (text_in_list(name, names))
                json_object_set(kept, name, value);
    }
    return out;
}

static json_t *following(struct page *page, const char *id)
{
    return json_section(json_section(page->data, "following"), id);
}

/* `names` are the members by which a selection keeps or drops a row. */
static void let_follow(struct page *page, const char *id, const struct answer *answer,
                       const char *names)
{
    json_object_set_new(following(page, id), "rows", members_of(answer->main->rows, names));
}

static void add_memory(struct page *page, const struct request *request)
{
    AUTO_ANSWER struct answer answer;
    if (!ask_quietly(ask_memory, request, &answer))
        return;
    /* The holders have a section of their own. */
    size_t end = position_of(&answer, answer.main->rows);
    for (size_t i = position_of(&answer, json_object_get(answer.document, "memory_holders"));
         i < end; i++)
        answer.sections.items[i]->hidden = true;
    text_replace(&answer.main->label, "The processes at the job's peak");
    add_whole(page, "memory", "Memory", &answer);
    let_follow(page, "memory", &answer, "role");
}

static void add_phases(struct page *page, const struct request *request)
{
    AUTO_ANSWER struct answer answer;
    if (!ask_quietly(ask_idle, request, &answer))
        return;
    add_whole(page, "idle", "Busy and idle phases", &answer);
    let_follow(page, "idle", &answer, "kind start_s end_s");
}

static void add_usage(struct page *page, const struct request *request, const char *id,
                      const char *heading, const char *by, const char *names)
{
    struct request grouped = *request;
    grouped.by = by;
    AUTO_ANSWER struct answer answer;
    if (!ask_quietly(ask_procs, &grouped, &answer))
        return;
    /* A terminal has no room for these. */
    if (text_equal(by, "pid")) {
        set_heading(answer.main, "syscall_write_bytes", "WRITTEN");
    } else if (text_equal(by, "command")) {
        set_heading(answer.main, "role", "ROLE");
        set_heading(answer.main, "brief_command", NULL);
        set_heading(answer.main, "command", "COMMAND");
    }
    array_each (column, &answer.main->columns) {
        if (text_equal(column->key, "command"))
            column->kind = CELL_TEXT;
        if (text_in_list(column->key, "start_s end_s"))
            *column = (struct answer_column){column->key, *column->key == 's' ? "FROM" : "TO",
                                             CELL_NUMBER, UNIT_SECONDS};
    }
    add_whole(page, id, heading, &answer);
    let_follow(page, id, &answer, names);
}

/* `why --span` for the longest labels. */
static void add_span_budgets(struct page *page, const struct run *run,
                             const struct request *request, const json_t *labels)
{
    double most = fmin(MOST_LABELS, floor(MOST_REREAD_BYTES / (double)run->recording.size));
    json_t *budget = json_object_get(page->data, "budget");
    for (size_t i = 0; budget && i < json_array_size(labels) && (double)i < most; i++) {
        struct request narrowed = *request;
        narrowed.span = json_text_at(json_array_get(labels, i), "label");
        /* --span would take it for a pattern. */
        if (strpbrk(narrowed.span, "*?["))
            continue;
        AUTO_ANSWER struct answer answer;
        if (!ask_quietly(ask_why, &narrowed, &answer))
            continue;
        json_t *entry = json_add_object(json_list(budget, "spans"));
        json_set_text(entry, "label", narrowed.span);
        json_object_set(entry, "rows", answer.main->rows);
    }
}

static void add_spans(struct page *page, const struct run *run, const struct request *request)
{
    AUTO_ANSWER struct answer answer;
    if (!ask_quietly(ask_spans, request, &answer))
        return;
    bool has_marks = json_object_get(json_array_get(answer.main->rows, 0), "p95_s");
    size_t timers = position_of(&answer, has_marks ? json_object_get(answer.document, "timers")
                                                   : answer.main->rows);
    if (has_marks) {
        add_part(page, "spans", "Marked sections", &answer, 0, timers);
        let_follow(page, "spans", &answer, "label");
        add_span_budgets(page, run, request, answer.main->rows);
    }
    if (timers < answer.sections.count) {
        text_replace(&answer.sections.items[timers]->label, "");
        add_part(page, "timers", "Timers from the job's files", &answer, timers,
                 answer.sections.count);
    }
}

static void add_capacity(struct page *page, const json_t *summary, const struct request *request)
{
    /* The node that it ran on, not the one that makes the page. */
    struct request recorded = *request;
    recorded.node_as_recorded = true;
    recorded.memory_bytes = summary_number(summary, "allocation", "memory_bytes");
    recorded.cores = summary_number(summary, "allocation", "cores");
    AUTO_ANSWER struct answer answer;
    if (!ask_for_rows(ask_capacity, &recorded, &answer))
        return;
    /* Its own warnings come after the run's, and say when fewer copies would fit. */
    for (size_t i = 0; i < json_array_size(json_object_get(summary, "warnings")); i++)
        json_array_remove(json_object_get(answer.document, "warnings"), 0);
    add_whole(page, "capacity", "How many copies fit on this node", &answer);
}

static void add_metrics(struct page *page, const json_t *summary)
{
    static const struct answer_column columns[] = {{"metric", "METRIC", CELL_WORD},
                                                   {"value", "VALUE", CELL_METRIC},
                                                   {"help", "MEANING", CELL_TEXT}};
    enum { USUAL_ROWS = 6 };
    AUTO_ANSWER struct answer answer;
    answer_init(&answer);
    struct section *table = answer_table(&answer, "rows", "", columns, COUNT_OF(columns));
    table->shown = USUAL_ROWS;
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(summary, "metrics"), name, value) {
        json_t *row = json_add_object(table->rows);
        json_set_text(row, "metric", name);
        json_object_set(row, "value", value);
        json_set_text(row, "help",
                      metric_find(name) < 0 ? "The job's own"
                                            : metric_table[metric_find(name)].help);
    }
    add_whole(page, "metrics", "Every metric", &answer);
}

void page_add_run_answers(struct page *page, const struct facts *facts,
                          const struct request *request)
{
    const struct run *run = facts->run;
    add_memory(page, request);
    add_phases(page, request);
    add_usage(page, request, "roles", "Who used what", "role", "role parent_role");
    add_usage(page, request, "threads", "Threads", "thread", "thread process");
    if (facts->metrics[METRIC_PROCESSES] > 1) {
        add_usage(page, request, "processes", "Each process", "pid",
                  "role parent_role start_s end_s");
        add_usage(page, request, "commands", "Each command line", "command", "role parent_role");
    }
    add_spans(page, run, request);
    add_capacity(page, run->summary, request);
    add_metrics(page, run->summary);
}
