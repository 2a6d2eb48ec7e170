#include "analyze/bug/bug_report.h"

#include "analyze/bug/own_lines.h"
#include "analyze/cluster/job.h"
#include "analyze/cluster/slowest.h"
#include "analyze/findings/findings.h"
#include "analyze/model/timeline.h"
#include "analyze/render/markdown_text.h"
#include "analyze/store/select.h"
#include "analyze/tables/budget_table.h"
#include "analyze/tables/gpu_table.h"
#include "analyze/tables/holder_table.h"
#include "analyze/tables/hot_table.h"
#include "analyze/tables/origin.h"
#include "proc/base/text.h"
#include "writer/reduce/views.h"
#include "writer/summary/describe.h"

enum { BUDGET_ROWS = 10, HOT_ROWS = 8, HOLDER_ROWS = 4, RANK_ROWS = 8 };
/* Trackers refuse a text of over 65,536 characters. */
enum { COMMAND_BYTES = 8000 };

/* These are about where the recording is kept, which is nothing to its reader. */
#define STORE_WARNINGS "recording-moved later-journal unreadable"

struct report {
    struct buffer *out;
    struct answer warnings;
};

/* Writes the part, if it shows anything, and leaves it empty for the next. */
static void put_part(struct report *report, const char *heading, struct answer *part)
{
    answer_warnings_from(&report->warnings, part->document);
    json_array_clear(json_object_get(part->document, "warnings"));
    AUTO_BUFFER struct buffer text = {0};
    render_markdown(part, &text);
    if (text.length && *heading)
        buffer_format(report->out, "\n#### %s\n", heading);
    if (text.length)
        buffer_format(report->out, "%s%s", report->out->length ? "\n" : "", text.data);
    answer_deinit(part);
    answer_init(part);
}

static void add_command(const char *command, struct answer *part)
{
    json_t *lines = answer_lines(part, "");
    AUTO_FREE char *start = text_slice(command, strnlen(command, COMMAND_BYTES));
    const char *left_out = command + strlen(start);
    for (char *rest = start; rest;)
        lines_add(lines, "%s", strsep(&rest, "\n"));
    if (*left_out)
        lines_add(lines, "(and %zu more bytes)", strlen(left_out));
}

static struct error *put_origin(struct report *report, const struct run *run,
                                const struct entry *job)
{
    AUTO_ANSWER struct answer opening, origin;
    answer_init(&opening);
    answer_init(&origin);
    TRY(origin_add(run, &origin));
    AUTO_FREE char *title =
        job ? select_caption(job) : describe_headline(run->summary, TEXT_COLUMNS);
    answer_title(&opening, "%s", title);
    struct section *command = origin.sections.items[0];
    add_command(command->text, &opening);
    command->hidden = true;
    put_part(report, "", &opening);
    put_part(report, job ? "What the slowest rank ran, and where" : "What was run, and where",
             &origin);
    return NULL;
}

static struct error *put_ranks(struct report *report, const struct request *request,
                               const struct entry *job, const struct slowest_rank *slowest)
{
    AUTO_ANSWER struct answer part;
    answer_init(&part);
    struct request few = *request;
    few.top = RANK_ROWS;
    slowest_rank_add_title(slowest, job, &part);
    TRY(job_add(&few, job, &part));
    /* The balance goes by CPU time alone, and so may name another rank than the slowest. */
    array_each (section, &part.sections)
        if ((*section)->kind == SECTION_TITLE || text_equal((*section)->label, "Balance"))
            (*section)->hidden = true;
    put_part(report, "Ranks and nodes", &part);
    return NULL;
}

static void add_field(void *part, const char *label, const char *text)
{
    /* The table of holders says it in full. */
    if (!text_equal(label, "Held by"))
        answer_field(part, label, "%s", text);
}

static struct error *put_usage(struct report *report, struct run *run, const struct entry *job)
{
    AUTO_ANSWER struct answer part;
    answer_init(&part);
    describe_fields(run->summary, false, add_field, &part);
    AUTO_TIMELINE struct timeline timeline;
    TRY(timeline_read(run, SPARKLINE_STEPS, &timeline));
    timeline_draw_cpu(&timeline, &part);
    timeline_draw_memory(&timeline, &part);
    TRY(run_draw_gpus(run, &part));
    timeline_draw_axis(&timeline, &part);
    put_part(report, job ? "What the slowest rank used" : "What it used", &part);
    return NULL;
}

static void put_budget(struct report *report, const struct facts *facts,
                       const struct slowest_rank *slowest, const struct entry *job)
{
    AUTO_ANSWER struct answer part;
    answer_init(&part);
    budget_table_add(&part, "rows", "", &facts->budget, BUDGET_ROWS);
    slowest_rank_add_waits(slowest, &part);
    put_part(report, job ? "Where the slowest rank's wall time went" : "Where the wall time went",
             &part);
}

/* Each finding's command is left out, since it needs the store. */
static void put_findings(struct report *report, const struct facts *facts)
{
    AUTO_ANSWER struct answer found;
    answer_init(&found);
    findings_add(facts, &found);
    const json_t *findings = json_object_get(found.document, "findings"), *finding;
    buffer_add_text(report->out, "\n#### Findings\n\n");
    size_t i;
    json_array_foreach (findings, i, finding) {
        buffer_format(report->out, "%zu. **%s:** ", i + 1, json_text_at(finding, "code"));
        markdown_add_quoting(report->out, json_text_at(finding, "message"));
        buffer_add_char(report->out, '\n');
    }
    if (!json_array_size(findings))
        buffer_add_text(report->out, "No known cause of slowness stands out.\n");
}

static void add_hot(const struct weights *running, struct answer *part)
{
    struct weights folded = weights_with_view(running, view_folded(&running->profile));
    if (folded.activity_s[ACTIVITY_CPU] > 0)
        hot_table_add(part, "hot", "Hot functions", &folded, &(struct ranking_rules){RANK_FUNCTION},
                      HOT_ROWS);
    weights_explain(&folded, part);
    profile_deinit(&folded.profile);
}

static void put_code(struct report *report, const struct facts *facts)
{
    AUTO_ANSWER struct answer part;
    answer_init(&part);
    if (!facts->has_stacks) {
        answer_paragraph(&part,
                         "No call stacks were recorded, so no function or line can be named.");
        put_part(report, "Hottest lines", &part);
        return;
    }
    own_lines_add(&facts->running, "Hottest own lines, by CPU time", &part);
    own_lines_add(&facts->waiting, "Own lines that waited longest, summed over threads", &part);
    add_hot(&facts->running, &part);
    AUTO_FREE char *gpu_remark = polling_describe_gpu(&facts->running, &facts->polling);
    if (gpu_remark)
        answer_paragraph(&part, "%s", gpu_remark);
    if (facts->holdings.exist)
        holder_table_add_leaders(&facts->holdings, HOLDER_ROWS, &part);
    put_part(report, "", &part);
}

static void put_warnings(const struct report *report)
{
    AUTO_ANSWER struct answer part;
    answer_init(&part);
    size_t i;
    const json_t *warning;
    json_array_foreach (json_object_get(report->warnings.document, "warnings"), i, warning) {
        const char *code = json_text_at(warning, "code");
        if (text_equal(code, "recording-failed"))
            answer_warn(&part, code,
                        "the recording could not be saved as asked, and may lack samples");
        else if (!text_in_list(code, STORE_WARNINGS))
            answer_warn(&part, code, "%s", json_text_at(warning, "message"));
    }
    render_markdown(&part, report->out);
}

static struct error *put_all(struct report *report, const struct request *request)
{
    AUTO_CATALOG struct catalog catalog = catalog_for(request);
    const char *text = request_operand(request, 0, "last");
    const struct entry *job;
    TRY(select_if_job(&catalog, text, &job));
    AUTO_SLOWEST_RANK struct slowest_rank slowest = {0};
    if (job)
        TRY(slowest_rank_find(job, request, &slowest));
    AUTO_RUN struct run run;
    TRY(run_open(&run, job ? slowest.entry->path : text, request, &report->warnings));
    AUTO_FACTS struct facts facts;
    TRY(facts_gather(&run, &facts));
    facts.ranks = slowest.balance;

    TRY(put_origin(report, &run, job));
    if (job)
        TRY(put_ranks(report, request, job, &slowest));
    TRY(put_usage(report, &run, job));
    if (run_is_imported(&run)) {
        buffer_add_text(report->out, "\nThis run was imported, and has no samples to explain.\n");
        put_warnings(report);
        return NULL;
    }
    put_budget(report, &facts, &slowest, job);
    put_findings(report, &facts);
    put_code(report, &facts);
    put_warnings(report);
    return NULL;
}

struct error *bug_report(const struct request *request, struct answer *answer)
{
    struct report report = {&answer->file};
    answer->is_file = true;
    answer_init(&report.warnings);
    struct error *error = put_all(&report, request);
    answer_deinit(&report.warnings);
    return error;
}
