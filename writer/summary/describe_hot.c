#include "writer/summary/describe_hot.h"

#include <math.h>

#include "proc/base/style.h"
#include "proc/base/text.h"
#include "writer/summary/summary.h"

enum { NAMED_LEADERS = 3, LEADER_WIDTH = 36, SOURCE_WIDTH = 66, ENOUGH_SAMPLES = 100 };
#define NOTABLE_SHARE 0.05
/* Timers fire on the kernel's ticks, and most kernels have no more of those. */
#define TICK_HZ 250.0

double summary_samples_in(const json_t *summary, double cpu_s)
{
    double hz = known_or(summary_number(summary, "stacks", "lowest_hz"),
                         summary_number(summary, "stacks", "hz"));
    return cpu_s * (hz > TICK_HZ ? TICK_HZ : hz);
}

char *describe_few_samples(double samples)
{
    if (!(samples > 0 && samples < ENOUGH_SAMPLES))
        return NULL;
    samples = fmax(1, round(samples));
    /* Two standard errors of a share of one half, which is the least certain. */
    return text_format("only about %.0f sample%s, so a share may be off by %.0f points", samples,
                       text_plural(samples), 100 / sqrt(samples));
}

const char *describe_function(const json_t *entry)
{
    const char *qualified_name = json_text_at(entry, "qualified_name");
    return *qualified_name ? qualified_name : json_text_at(entry, "function");
}

char *describe_call(const json_t *entry)
{
    const char *call = json_text_at(entry, "call"), *innermost = json_text_at(entry, "innermost");
    return *call ? text_format("in %s%s%s", call, *innermost ? " > " : "", innermost) : NULL;
}

static double share_of(const json_t *summary, const json_t *entry)
{
    double sampled_s = summary_number(summary, "stacks", "covered_cpu_s") +
                       summary_number(summary, "stacks", "uncovered_cpu_s");
    return json_number_at(entry, "self_s") / fmax(summary_metric(summary, METRIC_CPU), sampled_s);
}

static void add_functions(const json_t *summary, const char *key, double least_share,
                          struct buffer *out)
{
    size_t i;
    const json_t *entry;
    json_array_foreach (json_object_get(summary, key), i, entry) {
        if (i == NAMED_LEADERS || share_of(summary, entry) < least_share)
            break;
        buffer_add_text(out, i ? ", " : "");
        style_clip(out, describe_function(entry), LEADER_WIDTH);
        /* Every Python file has one of these. */
        if (least_share > 0 && text_equal(json_text_at(entry, "function"), "<module>")) {
            buffer_add_text(out, " of ");
            style_clip(out, json_text_at(entry, "module"), LEADER_WIDTH);
        }
        buffer_format(out, " %s", human_share(share_of(summary, entry)).text);
    }
}

void describe_own_functions(const json_t *summary, struct buffer *out)
{
    add_functions(summary, "hot_own", NOTABLE_SHARE, out);
}

/* NULL if none stands out. */
static const json_t *hottest_own_line(const json_t *summary)
{
    const json_t *entry = json_array_get(json_object_get(summary, "hot_own_lines"), 0);
    return entry && share_of(summary, entry) >= NOTABLE_SHARE ? entry : NULL;
}

void describe_own_line(const json_t *summary, struct buffer *out)
{
    const json_t *entry = hottest_own_line(summary);
    if (!entry)
        return;
    style_clip(out, json_text_at(entry, "file"), LEADER_WIDTH);
    buffer_format(out, ":%.0f %s", json_number_at(entry, "line"),
                  human_share(share_of(summary, entry)).text);
    if (*json_text_at(entry, "source")) {
        buffer_add_text(out, " `");
        style_clip(out, json_text_at(entry, "source"), SOURCE_WIDTH);
        buffer_add_char(out, '`');
    }
    if (*json_text_at(entry, "call")) {
        buffer_add_text(out, ", in ");
        style_clip(out, json_text_at(entry, "call"), LEADER_WIDTH);
    }
}

void describe_hot(const json_t *summary, struct buffer *out)
{
    double covered_s = summary_number(summary, "stacks", "covered_cpu_s");
    double whole_s = fmax(summary_metric(summary, METRIC_CPU),
                          covered_s + summary_number(summary, "stacks", "uncovered_cpu_s"));
    if (isnan(covered_s))
        return;
    add_functions(summary, "hot", 0, out);
    double gpu_share = summary_number(summary, "stacks", "gpu_spin_s") / whole_s;
    if (gpu_share >= NOTABLE_SHARE)
        buffer_format(out, "%swaiting for the GPU %s", out->length ? "; " : "",
                      human_share(gpu_share).text);
    AUTO_FREE char *few = describe_few_samples(summary_samples_in(summary, covered_s));
    if (covered_s > 0)
        buffer_format(out, " (stacks cover %s of the CPU time%s%s)",
                      human_share(covered_s / whole_s).text, few ? "; " : "", few ? few : "");
    else
        buffer_add_text(out, "no running stack was sampled");
}

void describe_python(const json_t *summary, struct buffer *out)
{
    size_t i;
    const json_t *entry;
    json_array_foreach (json_object_get(summary, "hot_python"), i, entry) {
        double share = share_of(summary, entry);
        if (hottest_own_line(summary) || i == NAMED_LEADERS || !(share >= NOTABLE_SHARE))
            break;
        buffer_add_text(out, i ? ", " : "");
        style_clip(out, json_text_at(entry, "module"), LEADER_WIDTH);
        if (json_number_at(entry, "line") > 0)
            buffer_format(out, ":%.0f", json_number_at(entry, "line"));
        buffer_format(out, " %s", human_share(share).text);
    }
}
