/* The top of a run's page. evidence.js gives each finding its links. */
#include "analyze/findings/findings.h"
#include "analyze/page/opening.h"
#include "proc/base/escape.h"
#include "proc/base/text.h"

static void add_tiles(struct buffer *out, const json_t *summary)
{
    static const struct {
        enum metric metric;
        const char *label;
        bool only_if_known;
    } tiles[] = {{METRIC_WALL, "Wall time"},
                 {METRIC_CPU, "CPU time"},
                 {METRIC_PEAK_MEMORY, "Peak memory"},
                 {METRIC_IDLE_SHARE, "Idle"},
                 {METRIC_GPU_UTILIZATION, "GPU busy", true},
                 {METRIC_PEAK_GPU_MEMORY, "Peak GPU memory", true}};
    buffer_add_text(out, "<div class=\"tiles\">");
    for (size_t i = 0; i < COUNT_OF(tiles); i++) {
        enum metric metric = tiles[i].metric;
        if (tiles[i].only_if_known && isnan(summary_metric(summary, metric)))
            continue;
        bool is_bound = metric == METRIC_CPU && summary_has_warning(summary, "cpu-lower-bound");
        buffer_format(out, "<div><span>%s%s</span>", tiles[i].label, is_bound ? ", at least" : "");
        html_element(out, "b",
                     human(metric_table[metric].unit, summary_metric(summary, metric)).text);
        buffer_add_text(out, "</div>");
    }
    buffer_add_text(out, "</div>\n");
}

static void add_finding(void *context, const struct rule *rule, const struct finding *finding)
{
    struct buffer *out = context;
    buffer_format(out, "<li data-code=\"%s\" data-question=\"%s\"", rule->code, finding->question);
    if (finding->frame && frame_has_name(finding->frame)) {
        buffer_add_text(out, " data-function=\"");
        escape_markup(out, frame_name(finding->frame));
        buffer_add_char(out, '"');
    }
    buffer_add_char(out, '>');
    html_quoting(out, "p class=\"evidence\"", finding->evidence);
    buffer_add_text(out, "<p class=\"advice\">");
    escape_markup(out, finding->advice);
    if (!isnan(finding->at_stake_s))
        buffer_format(out, "; <b>up to %s is at stake</b>",
                      human_seconds(finding->at_stake_s).text);
    buffer_add_text(out, ".</p><details><summary>The rule</summary>");
    escape_markup(out, rule->when);
    buffer_add_text(out, ".</details></li>\n");
}

void page_add_finding_list(struct page *page, const struct facts *facts)
{
    AUTO_BUFFER struct buffer items = {0};
    findings_visit(facts, add_finding, &items);
    html_element(&page->body, "h2", "Findings");
    page_add_scope(page);
    if (items.length)
        buffer_format(&page->body, "<ol class=\"findings\">%s</ol>\n", items.data);
    else if (run_is_imported(facts->run))
        html_element(&page->body, "p", "This run was imported, and has no samples to explain.");
    else if (facts->has_stacks)
        html_element(&page->body, "p", "None: no single cause stands out in this run.");
    else
        html_element(&page->body, "p",
                     "None, but most causes show only in stacks, and this run has none. Record it "
                     "with runprof --stacks to look for them.");
}

void page_add_findings(struct page *page, const struct facts *facts, const struct answer *warnings)
{
    page_open_section(page, "summary", "");
    add_tiles(&page->body, facts->run->summary);
    page_add_finding_list(page, facts);
    render_html(warnings, &page->body);
    page_close_section(page);
}
