/* report: everything important about one run, on one screen. */
#include <math.h>

#include "analyze/bug/bug_report.h"
#include "analyze/commands.h"
#include "analyze/findings/findings.h"
#include "analyze/model/timeline.h"
#include "analyze/tables/gpu_table.h"
#include "analyze/tables/holder_table.h"
#include "analyze/tables/hot_own.h"
#include "analyze/tables/hot_table.h"
#include "proc/base/clock.h"
#include "proc/base/text.h"
#include "writer/reduce/views.h"
#include "writer/store.h"
#include "writer/summary/describe.h"

enum { HOLDER_ROWS = 4, HOT_ROWS = 5, HOT_DEPTH = 6 };

static void add_field(void *answer, const char *label, const char *text)
{
    /* The table of holders says it in full. */
    if (!text_equal(label, "Held by"))
        answer_field(answer, label, "%s", text);
}

static void add_origin(const json_t *summary, struct answer *answer)
{
    AUTO_BUFFER struct buffer text = {0};
    double cores = summary_number(summary, "allocation", "cores");
    buffer_format(&text, "%.*s, %s", SHORT_ID_LENGTH, json_text_at(summary, "id"),
                  clock_local(json_number_at(summary, "started_unix_us") / 1e6).text);
    if (*json_text_at(summary, "host"))
        buffer_format(&text, " on %s", json_text_at(summary, "host"));
    if (!isnan(cores))
        buffer_format(&text, " (%s core%s, %s)", human_number(cores).text, text_plural(cores),
                      human_bytes(summary_number(summary, "allocation", "memory_bytes")).text);
    if (*json_text_at(summary, "commit"))
        buffer_format(&text, ", commit %.8s", json_text_at(summary, "commit"));
    const char *key;
    const json_t *value;
    json_object_foreach (json_object_get(summary, "tags"), key, value)
        buffer_format(&text, ", %s=%s", key, json_as_text(value));
    answer_field(answer, "Run", "%s", text.data);
}

static void add_hot(const struct weights *weights, struct answer *answer)
{
    if (weights->activity_s[ACTIVITY_CPU] > 0)
        hot_table_add(answer, "hot", "Hot functions", weights,
                      &(struct ranking_rules){RANK_FUNCTION}, HOT_ROWS);
    merged_stacks stacks = {0};
    call_tree_stacks(weights, false, 0, &stacks);
    array_each (merged, &stacks) {
        if (weights->profile.stacks.items[merged->stack].parent == NO_ROW)
            continue;
        hot_draw_stack(weights, merged, false, HOT_DEPTH, answer_lines(answer, "Hottest stack"));
        break;
    }
    array_free(&stacks);
    weights_explain(weights, answer);
}

/* CSV gives the metrics, one to a row. JSON is the summary, with what this command adds. */
static void add_summary(const struct run *run, struct answer *answer)
{
    static const struct answer_column columns[] = {{"metric"}, {"value"}};
    struct section *table = answer_table(answer, "rows", "", columns, COUNT_OF(columns));
    table->hidden = true;
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(run->summary, "metrics"), name, value)
        json_array_append_new(table->rows, json_pack("{s:s,s:O}", "metric", name, "value", value));
    json_t *document = json_copy(run->summary);
    json_object_del(answer->document, "rows");
    json_object_update(document, answer->document);
    json_set_text(document, "recording", run->recording.anonymous ? NULL : run->recording.path);
    json_decref(answer->document);
    answer->document = document;
}

struct error *ask_report(const struct request *request, struct answer *answer)
{
    if (request->format == FORMAT_MARKDOWN)
        return bug_report(request, answer);
    AUTO_RUN struct run run;
    TRY(run_open(&run, request_operand(request, 0, "last"), request, answer));
    AUTO_FREE char *headline = describe_headline(run.summary, TEXT_COLUMNS);
    answer_title(answer, "%s", headline);
    add_origin(run.summary, answer);
    describe_fields(run.summary, false, add_field, answer);
    AUTO_TIMELINE struct timeline timeline;
    TRY(timeline_read(&run, SPARKLINE_STEPS, &timeline));
    timeline_draw_cpu(&timeline, answer);
    timeline_draw_memory(&timeline, answer);
    TRY(run_draw_gpus(&run, answer));
    timeline_draw_axis(&timeline, answer);
    AUTO_FACTS struct facts facts;
    TRY(facts_gather(&run, &facts));
    if (facts.holdings.exist)
        holder_table_add_leaders(&facts.holdings, HOLDER_ROWS, answer);
    if (facts.has_stacks) {
        hot_own_draw(&facts.running, answer);
        struct weights folded =
            weights_with_view(&facts.running, view_folded(&facts.running.profile));
        add_hot(&folded, answer);
        profile_deinit(&folded.profile);
        AUTO_FREE char *gpu_remark = polling_describe_gpu(&facts.running, &facts.polling);
        if (gpu_remark)
            answer_paragraph(answer, "%s", gpu_remark);
    }
    findings_add(&facts, answer);
    add_summary(&run, answer);
    return NULL;
}
