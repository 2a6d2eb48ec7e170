#include "writer/summary/memory_warnings.h"

#include <math.h>

#include "proc/base/style.h"
#include "proc/base/text.h"

/* Swap and huge pages matter from this share of the peak, and this size. */
#define MATTERS_SHARE 0.05
#define MATTERS_BYTES MIB
/* A limit also counts the kernel's own memory, so a job is killed somewhat below it. */
#define AT_LIMIT_SHARE 0.9
/* A job that is at least this far up, and would be there within this time, may have got there. */
#define RISING_FROM_SHARE 0.25
#define RISING_FOR_S 1.0
/* A scheduler ends the rest of a job within this time of a kill. */
#define AFTER_KILL_S 2.0
enum { NAMED_KILLS = 3, ROLE_WIDTH = 36 };

static void add_victim(const json_t *kill, struct buffer *out)
{
    double held_bytes = json_number_at(kill, "held_bytes");
    if (isnan(json_number_at(kill, "pid"))) {
        buffer_add_text(out, "a process of the job that lived between two samples");
    } else {
        style_clip(out, *json_text_at(kill, "role") ? json_text_at(kill, "role") : "a process",
                   ROLE_WIDTH);
        buffer_format(out, " (pid %.0f", json_number_at(kill, "pid"));
        if (!isnan(held_bytes))
            buffer_format(out, ", last seen with %s", human_bytes(held_bytes).text);
        buffer_add_text(out, ")");
    }
    buffer_format(out, " at %s", human_seconds(json_number_at(kill, "time_s")).text);
}

static void add_limit_and_peak(const json_t *summary, struct buffer *out)
{
    const json_t *allocation = json_object_get(summary, "allocation"), *holder;
    double limit_bytes = json_number_at(allocation, "memory_bytes"),
           peak_bytes = summary_metric(summary, METRIC_PEAK_MEMORY);
    bool has_limit = text_equal(json_text_at(allocation, "memory_source"), "cgroup");
    buffer_format(out, ". The %s %s, and the job's peak as measured was %s",
                  has_limit ? "limit is" : "machine has", human_bytes(limit_bytes).text,
                  human_bytes(peak_bytes).text);
    size_t i;
    json_array_foreach (json_object_get(json_object_get(summary, "peak"), "holders"), i, holder) {
        buffer_add_text(out, i ? ", " : ", held by ");
        style_clip(out, json_text_at(holder, "role"), ROLE_WIDTH);
        buffer_format(out, " (%s)", human_bytes(json_number_at(holder, "bytes")).text);
    }
    if (!(peak_bytes > AT_LIMIT_SHARE * limit_bytes))
        buffer_add_text(out, ". The rest may have come after the last sample, or be files in "
                             "/dev/shm or other processes");
}

static void warn_of_kills(json_t *summary)
{
    const json_t *section = json_object_get(summary, "out_of_memory"), *kill;
    const json_t *kills = json_object_get(section, "kills");
    if (!json_array_size(kills))
        return;
    AUTO_BUFFER struct buffer text = {0};
    bool is_possible = text_equal(json_text_at(json_array_get(kills, 0), "evidence"), "possible");
    buffer_add_text(&text, is_possible
                               ? "the kernel killed a process in this job's cgroup for lack "
                                 "of memory, which may have been "
                               : "for lack of memory, the kernel killed ");
    size_t i;
    json_array_foreach (kills, i, kill) {
        if (i == NAMED_KILLS)
            break;
        bool is_inferred = text_equal(json_text_at(kill, "evidence"), "inferred");
        buffer_add_text(&text, i ? "; " : "");
        buffer_add_text(&text, is_inferred ? "what appears to be " : "");
        add_victim(kill, &text);
    }
    if (json_number_at(section, "count") > NAMED_KILLS)
        buffer_format(&text, "; and %.0f more", json_number_at(section, "count") - NAMED_KILLS);
    add_limit_and_peak(summary, &text);
    summary_warn(summary, "out-of-memory", "%s", text.data);
}

static bool matters(const json_t *summary, double bytes)
{
    return bytes > fmax(MATTERS_BYTES, MATTERS_SHARE * summary_metric(summary, METRIC_PEAK_MEMORY));
}

void memory_warnings_add(json_t *summary)
{
    warn_of_kills(summary);
    double swap_bytes = summary_number(summary, "peak", "swap_bytes");
    double needed_bytes = fmax(summary_number(summary, "peak", "with_swap_bytes"),
                               summary_metric(summary, METRIC_PEAK_MEMORY));
    if (matters(summary, swap_bytes))
        summary_warn(summary, "swapped",
                     "up to %s of the job was swapped out, which the peak leaves out and which may "
                     "have slowed it. To stay in memory it needs %s",
                     human_bytes(swap_bytes).text, human_bytes(needed_bytes).text);
    double hugetlb_bytes = summary_number(summary, "peak", "hugetlb_bytes");
    if (matters(summary, hugetlb_bytes))
        summary_warn(summary, "huge-pages",
                     "the job also held %s of reserved huge pages (hugetlb), which the peak leaves "
                     "out. They come from a pool that the node must have set aside",
                     human_bytes(hugetlb_bytes).text);
}

static bool is_rising_to(double limit_bytes, double bytes, double bytes_per_s)
{
    return bytes > RISING_FROM_SHARE * limit_bytes &&
           bytes + RISING_FOR_S * bytes_per_s > limit_bytes;
}

/* Appends the sign that memory ran out as the recording stopped, if there is one. */
static void find_sign(const json_t *summary, struct buffer *out)
{
    const json_t *last = json_object_get(summary, "last_sample");
    double limit_bytes = summary_number(summary, "allocation", "memory_bytes");
    double bytes = json_number_at(last, "memory_bytes"),
           rate = json_number_at(last, "rise_bytes_per_s"),
           cgroup_bytes = json_number_at(last, "cgroup_held_bytes");
    if (summary_metric(summary, METRIC_WALL) - json_number_at(last, "cgroup_kill_s") < AFTER_KILL_S)
        buffer_add_text(out, "just after the kernel killed a process in its cgroup");
    else if (bytes > AT_LIMIT_SHARE * limit_bytes)
        buffer_format(out, "with the job at %s of its memory limit",
                      human_share(bytes / limit_bytes).text);
    else if (is_rising_to(limit_bytes, bytes, rate))
        buffer_format(out, "with the job at %s of its memory limit and growing by %s a second",
                      human_share(bytes / limit_bytes).text, human_bytes(rate).text);
    else if (cgroup_bytes > AT_LIMIT_SHARE * limit_bytes ||
             is_rising_to(limit_bytes, cgroup_bytes, rate))
        buffer_format(out, "with the job's cgroup at about %s of its memory limit",
                      human_share(fmin(1, cgroup_bytes / limit_bytes)).text);
}

void memory_warnings_explain_cut(json_t *summary)
{
    AUTO_BUFFER struct buffer sign = {0}, figures = {0};
    find_sign(summary, &sign);
    if (!sign.length || json_object_get(summary, "out_of_memory"))
        return;
    json_object_set_new(json_section(summary, "out_of_memory"), "certain", json_false());
    add_limit_and_peak(summary, &figures);
    summary_warn(summary, "out-of-memory",
                 "the recording stops %s, so the job may have been killed for memory, and runprof "
                 "with it%s",
                 sign.data, figures.data);
}
