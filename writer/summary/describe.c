#include "writer/summary/describe.h"

#include <math.h>

#include "proc/base/escape.h"
#include "proc/base/text.h"
#include "writer/summary/describe_cgroup.h"
#include "writer/summary/describe_gpus.h"
#include "writer/summary/describe_holders.h"
#include "writer/summary/describe_hot.h"
#include "writer/summary/describe_traffic.h"

enum { NAMED_LEADERS = 3, LEADER_WIDTH = 36, FEW_WAKEUPS = 10 };

static struct short_text figure(const json_t *summary, enum metric metric)
{
    return human(metric_table[metric].unit, summary_metric(summary, metric));
}

char *describe_headline(const json_t *summary, size_t width)
{
    AUTO_FREE char *ending = text_format(
        ": %s after %s",
        outcome_phrase(summary_outcome(summary), summary_outcome_word(summary).text).text,
        figure(summary, METRIC_WALL).text);
    AUTO_BUFFER struct buffer command = {0};
    struct buffer headline = {0};
    summary_command(summary, &command);
    size_t room = width - strlen(ending);
    bool fits = command.length && utf8_width(command.data) <= room;
    style_clip(&headline, fits ? command.data : json_text_at(summary, "name"), room);
    buffer_add_text(&headline, ending);
    return buffer_take(&headline);
}

static void describe_throttling(const json_t *summary, struct buffer *out)
{
    const json_t *allocation = json_object_get(summary, "allocation");
    double cores = json_number_at(allocation, "cores");
    buffer_format(out, "; throttled for %s by its cgroup's CPU quota",
                  figure(summary, METRIC_THROTTLED).text);
    if (text_equal(json_text_at(allocation, "cores_source"), "cgroup"))
        buffer_format(out, " of %s core%s", plain_number(cores).text, text_plural(cores));
    if (summary_metric(summary, METRIC_THROTTLED) > summary_metric(summary, METRIC_WALL))
        buffer_add_text(out, " (the time is summed over cores)");
}

static void describe_cpu(const json_t *summary, struct buffer *out)
{
    double cpu_s = summary_metric(summary, METRIC_CPU),
           wall_s = summary_metric(summary, METRIC_WALL);
    double detached_s = json_number_at(summary, "detached_cpu_s"),
           queued_s = summary_metric(summary, METRIC_RUNQUEUE_WAIT);
    buffer_format(out, "%s%s", summary_has_warning(summary, "cpu-lower-bound") ? "at least " : "",
                  human_seconds(cpu_s).text);
    if (isfinite(cpu_s / wall_s))
        buffer_format(out, ", %s cores", human_number(cpu_s / wall_s).text);
    if (detached_s > 0.02 * cpu_s)
        buffer_format(out, " (%s of it in detached processes)", human_seconds(detached_s).text);
    double gpu_spin_s = summary_number(summary, "stacks", "gpu_spin_s");
    if (gpu_spin_s > 0.02 * cpu_s)
        buffer_format(out, "; %s of it only waiting for the GPU",
                      human_seconds(fmin(gpu_spin_s, cpu_s)).text);
    if (queued_s > 0.1 && queued_s > 0.1 * wall_s)
        buffer_format(out, "; %s%s waiting %s",
                      summary_has_warning(summary, "runqueue-lower-bound") ? "at least " : "",
                      human_seconds(queued_s).text,
                      summary_was_throttled(summary) ? "to run" : "for a free core");
    if (summary_was_throttled(summary))
        describe_throttling(summary, out);
}

void describe_memory(const json_t *summary, struct buffer *out)
{
    double peak = summary_metric(summary, METRIC_PEAK_MEMORY),
           time_s = summary_number(summary, "peak", "time_s");
    buffer_add_text(out, human_bytes(peak).text);
    if (isnan(peak))
        return;
    buffer_add_text(out, " peak");
    if (!isnan(time_s))
        buffer_format(out, " at %s", human_seconds(time_s).text);
    if (json_is_true(json_object_get(json_object_get(summary, "peak"), "inferred")))
        buffer_add_text(out, ", inferred between samples");
    /* The peak has only the job's share of libraries that other programs use too. */
    bool is_below_largest =
        summary_metric(summary, METRIC_LARGEST_PROCESS) > peak &&
        !text_equal(human_bytes(peak).text, figure(summary, METRIC_LARGEST_PROCESS).text);
    if (summary_metric(summary, METRIC_PROCESSES) > 1)
        buffer_format(out, " (largest process %s%s, summed RSS %s)",
                      figure(summary, METRIC_LARGEST_PROCESS).text,
                      is_below_largest ? " with shared libraries and files in full" : "",
                      figure(summary, METRIC_PEAK_RSS_SUM).text);
    if (summary_has_warning(summary, "swapped"))
        buffer_format(out, "; up to %s in swap",
                      human_bytes(summary_number(summary, "peak", "swap_bytes")).text);
    if (summary_has_warning(summary, "huge-pages"))
        buffer_format(out, "; %s in huge pages besides",
                      human_bytes(summary_number(summary, "peak", "hugetlb_bytes")).text);
}

static void describe_io(const json_t *summary, struct buffer *out)
{
    if (isnan(summary_metric(summary, METRIC_SYSCALL_READ))) {
        buffer_add_text(out, "unknown");
        return;
    }
    buffer_format(out, "%s read, %s written", figure(summary, METRIC_SYSCALL_READ).text,
                  figure(summary, METRIC_SYSCALL_WRITE).text);
    if (summary_metric(summary, METRIC_SYSCALL_READ) +
            summary_metric(summary, METRIC_SYSCALL_WRITE) +
            summary_metric(summary, METRIC_STORAGE_READ) +
            summary_metric(summary, METRIC_STORAGE_WRITE) >
        MIB)
        buffer_format(out, " (storage: %s read, %s written)",
                      figure(summary, METRIC_STORAGE_READ).text,
                      figure(summary, METRIC_STORAGE_WRITE).text);
    if (summary_metric(summary, METRIC_IO_WAIT) > 0.01 * summary_metric(summary, METRIC_WALL))
        buffer_format(out, "; %s spent only waiting for files",
                      figure(summary, METRIC_IO_WAIT).text);
}

void describe_idle(const json_t *summary, struct buffer *out)
{
    double share = summary_metric(summary, METRIC_IDLE_SHARE),
           wakeups = summary_metric(summary, METRIC_IDLE_WAKEUPS);
    if (!(share > 0) && isnan(summary_metric(summary, METRIC_IDLE_CPU))) {
        buffer_add_text(out, isnan(share) ? "unknown" : "never idle for as long as a second");
        return;
    }
    if (isnan(share)) {
        buffer_format(out, "unknown; its quiet stretches use %s of a core and %s wakeups/s",
                      figure(summary, METRIC_IDLE_CPU).text, human_number(wakeups).text);
        return;
    }
    /* Those of threads and processes that no sample saw are known only as a total. */
    bool partial = json_number_at(summary, "unseen_wakeups") >
                   0.15 * wakeups * share * summary_metric(summary, METRIC_WALL) + FEW_WAKEUPS;
    buffer_format(out, "%s of the run, at %s of a core and %s%s wakeups/s", human_share(share).text,
                  figure(summary, METRIC_IDLE_CPU).text, partial ? "at least " : "",
                  human_number(wakeups).text);
    if (!isnan(summary_metric(summary, METRIC_STARTUP)))
        buffer_format(out, "; startup %s", figure(summary, METRIC_STARTUP).text);
}

static void describe_own(const json_t *summary, struct buffer *out)
{
    const char *name;
    const json_t *value;
    json_object_foreach (json_object_get(summary, "metrics"), name, value)
        if (metric_find(name) < 0)
            buffer_format(out, "%s%s=%s", out->length ? ", " : "", name,
                          json_is_number(value) ? plain_number(json_as_number(value)).text
                                                : "unknown");
}

static void describe_timers(const json_t *summary, struct buffer *out)
{
    const json_t *timers = json_object_get(summary, "timers"), *timer, *longest = NULL;
    size_t i;
    json_array_foreach (timers, i, timer)
        if (!longest || json_number_at(timer, "max_s") > json_number_at(longest, "max_s"))
            longest = timer;
    if (!longest)
        return;
    buffer_format(out, "%zu read; the longest is ", json_array_size(timers));
    style_clip(out, json_text_at(longest, "label"), LEADER_WIDTH);
    buffer_format(out, ", %s", human_seconds(json_number_at(longest, "max_s")).text);
}

static void describe_roles(const json_t *summary, struct buffer *out)
{
    double cpu_s = summary_metric(summary, METRIC_CPU),
           count = summary_metric(summary, METRIC_PROCESSES);
    double unseen_s = json_number_at(summary, "unseen_cpu_s");
    if (!(count > 1))
        return;
    size_t i;
    const json_t *role;
    json_array_foreach (json_object_get(summary, "roles"), i, role) {
        double share = json_number_at(role, "cpu_s") / cpu_s;
        if (i == NAMED_LEADERS || (i && !(share >= 0.01)))
            break;
        buffer_add_text(out, i ? ", " : "");
        style_clip(out, json_text_at(role, "role"), LEADER_WIDTH);
        buffer_format(out, " %s", human_share(share).text);
    }
    if (unseen_s > 0.05 * cpu_s)
        buffer_format(out, ", between samples %s", human_share(unseen_s / cpu_s).text);
    buffer_format(out, " (%.0f processes)", count);
}

void describe_fields(const json_t *summary, bool with_hot, field_visitor *visit, void *context)
{
    static const struct {
        const char *label;
        void (*describe)(const json_t *, struct buffer *);
        bool is_hot;
    } fields[] = {{"CPU", describe_cpu},
                  {"Memory", describe_memory},
                  {"Held by", describe_holders},
                  {"Cgroup", describe_cgroup_if_notable},
                  {"I/O", describe_io},
                  {"Network", describe_network},
                  {"Fabric", describe_fabric},
                  {"NFS", describe_nfs},
                  {"Lustre", describe_lustre},
                  {"Idle", describe_idle},
                  {"Who", describe_roles},
                  {"Metrics", describe_own},
                  {"Timers", describe_timers},
                  {"Yours", describe_own_functions, true},
                  {"Line", describe_own_line, true},
                  {"Hot", describe_hot, true},
                  {"Python", describe_python, true}};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (fields[i].describe == describe_io)
            describe_gpus(summary, visit, context);
        AUTO_BUFFER struct buffer text = {0};
        if (with_hot || !fields[i].is_hot)
            fields[i].describe(summary, &text);
        if (text.length)
            visit(context, fields[i].label, text.data);
    }
}
