#include "writer/summary/describe_gpus.h"

#include <math.h>

#include "proc/base/style.h"
#include "proc/base/text.h"
#include "writer/summary/summary.h"

enum { LISTED_GPUS = 8, NAME_WIDTH = 40 };

/* Leaves out those that are unknown. */
static void describe_figures(const json_t *figures, double total_bytes, struct buffer *out)
{
    double utilization = json_number_at(figures, "utilization"),
           bytes = json_number_at(figures, "peak_memory_bytes"),
           energy_j = json_number_at(figures, "energy_j");
    size_t start = out->length;
    if (!isnan(utilization))
        buffer_format(out, "%s busy", human_share(utilization).text);
    if (!isnan(bytes))
        buffer_format(out, "%s%s peak", out->length > start ? ", " : "", human_bytes(bytes).text);
    if (!isnan(bytes + total_bytes))
        buffer_format(out, " of %s", human_bytes(total_bytes).text);
    if (!isnan(energy_j))
        buffer_format(out, "%s%s", out->length > start ? ", " : "",
                      human(UNIT_JOULES, energy_j).text);
    if (out->length == start)
        buffer_add_text(out, "unknown");
}

static void describe_gpu(const json_t *gpu, struct buffer *out)
{
    const char *reason = json_text_at(gpu, "reason"), *covers = json_text_at(gpu, "covers");
    style_clip(out, json_text_at(gpu, "name"), NAME_WIDTH);
    buffer_add_text(out, ": ");
    describe_figures(gpu, json_number_at(gpu, "total_memory_bytes"), out);
    if (*reason || text_equal(covers, "shared"))
        buffer_format(out, "; %s", *reason ? reason : "briefly shared with other processes");
    AUTO_BUFFER struct buffer whole = {0};
    describe_figures(json_object_get(gpu, "device"), NAN, &whole);
    if (*reason && !text_equal(whole.data, "unknown") && !text_equal(covers, "mig"))
        buffer_format(out, " (the whole GPU, for anyone: %s)", whole.data);
}

static void describe_rest(const json_t *summary, struct buffer *out)
{
    const json_t *section = json_object_get(summary, "gpu");
    size_t listed = json_array_size(json_object_get(summary, "gpus"));
    double allotted = summary_number(summary, "allocation", "gpus"),
           used = json_number_at(section, "used");
    const char *state = json_text_at(section, "state"), *reason = json_text_at(section, "reason");
    if (listed > LISTED_GPUS)
        buffer_format(out, "and %zu more%s", listed - LISTED_GPUS, allotted > used ? "; " : "");
    if (allotted > used && used == 0)
        buffer_format(out, "%.0f allotted, and never used", allotted);
    else if (allotted > used)
        buffer_format(out, "%.0f of the %.0f allotted never used", allotted - used, allotted);
    else if (used == 0 && text_equal(state, "measured"))
        buffer_add_text(out, "none used");
    else if (!listed && *reason && !text_equal(state, "off"))
        buffer_format(out, "unknown: %s", reason);
}

void describe_gpus(const json_t *summary,
                   void (*visit)(void *context, const char *label, const char *text), void *context)
{
    const json_t *gpus = json_object_get(summary, "gpus");
    for (size_t i = 0; i < json_array_size(gpus) && i < LISTED_GPUS; i++) {
        const json_t *gpu = json_array_get(gpus, i);
        AUTO_BUFFER struct buffer text = {0};
        describe_gpu(gpu, &text);
        visit(context, short_text_format("GPU %.0f", json_number_at(gpu, "index")).text, text.data);
    }
    AUTO_BUFFER struct buffer rest = {0};
    describe_rest(summary, &rest);
    if (rest.length)
        visit(context, "GPU", rest.data);
}
