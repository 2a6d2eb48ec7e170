#include "writer/summary/describe_cgroup.h"

#include <math.h>

#include "proc/base/text.h"
#include "writer/summary/summary.h"

/* The difference from the job's peak is news from this size and share; where nothing limits or
 * reports the cgroup, only from the next size and from doubling it. */
#define NOTABLE_BYTES (32 * MIB)
#define NOTABLE_SHARE 0.1
#define UNLIMITED_NOTABLE_BYTES (256 * MIB)
/* A part is named from this size, and this share of the whole. */
#define NAMED_BYTES (4 * MIB)
#define NAMED_SHARE 0.05
#define STALLED_SHARE 0.05
#define STALLED_S 0.1
#define CROWDED_SHARE 0.5

static double figure(const json_t *summary, const char *key)
{
    return summary_number(summary, "cgroup", key);
}

static double part(const json_t *summary, const char *key)
{
    return summary_number(json_object_get(summary, "cgroup"), "highest_sample", key);
}

static double stalled_s(const json_t *summary, const char *key)
{
    return summary_number(json_object_get(summary, "cgroup"), "pressure", key);
}

static bool is_owned_by(const json_t *summary, const char *owners)
{
    const char *owner = json_text_at(json_object_get(summary, "cgroup"), "owner");
    return *owner && text_in_list(owner, owners);
}

static bool is_worth_naming(double bytes, double whole_bytes)
{
    return bytes > fmax(NAMED_BYTES, NAMED_SHARE * whole_bytes);
}

static bool was_short_of_memory(const json_t *summary)
{
    return stalled_s(summary, "memory_pressure_s") >
           fmax(STALLED_S, STALLED_SHARE * summary_metric(summary, METRIC_WALL));
}

double cgroup_sacct_bytes(const json_t *summary)
{
    if (!is_owned_by(summary, "slurm"))
        return NAN;
    return fmax(summary_metric(summary, METRIC_PEAK_CGROUP_MEMORY),
                figure(summary, "earlier_peak_bytes"));
}

/* It depends on the site's plugin and Slurm's release, neither of which a job can see. Under
 * version 1, most releases count only heaps and stacks. */
void describe_sacct(double bytes, double version, struct buffer *out)
{
    buffer_format(out, "sacct may say %s%s", human_bytes(bytes).text,
                  version == 1 ? ", or leave the cache out" : "");
}

static void add_cache(const json_t *summary, double peak_bytes, struct buffer *out)
{
    double cache_bytes = part(summary, "cache_bytes"), usage_bytes = part(summary, "usage_bytes"),
           initial_bytes = figure(summary, "initial_cache_bytes");
    if (!is_worth_naming(cache_bytes, peak_bytes))
        return;
    if (is_worth_naming(peak_bytes - usage_bytes, peak_bytes))
        buffer_format(out, "; at the highest sample, %s of %s was", human_bytes(cache_bytes).text,
                      human_bytes(usage_bytes).text);
    else
        buffer_format(out, "; %s of that is", human_bytes(cache_bytes).text);
    buffer_add_text(out, " file cache, which the kernel frees when memory is short");
    if (is_worth_naming(initial_bytes, peak_bytes))
        buffer_format(out, " (%s was cached before this run)", human_bytes(initial_bytes).text);
}

static void add_unreclaimable(const json_t *summary, struct buffer *out)
{
    double bytes = figure(summary, "unreclaimable_bytes");
    if (isnan(bytes))
        return;
    buffer_format(out, ". Up to %s could not be reclaimed", human_bytes(bytes).text);
    double kernel_bytes = part(summary, "unreclaimable_bytes") - part(summary, "anonymous_bytes") -
                          part(summary, "shmem_bytes");
    const struct {
        double bytes;
        const char *phrase;
    } besides[] = {
        {part(summary, "shmem_bytes"), "of shared memory and files in /dev/shm or tmpfs"},
        {figure(summary, "others_bytes"), "or more of other processes"},
        {kernel_bytes, "of kernel memory and locked files"},
        {figure(summary, "profiler_bytes"), "of runprof's own"}};
    size_t named = 0;
    for (size_t i = 0; i < COUNT_OF(besides); i++)
        if (is_worth_naming(besides[i].bytes, bytes))
            buffer_format(out, "%s %s %s", named++ ? ", and" : ", with",
                          human_bytes(besides[i].bytes).text, besides[i].phrase);
}

static void add_remarks(const json_t *summary, double peak_bytes, struct buffer *out)
{
    double names_bytes = part(summary, "kernel_bytes") + part(summary, "anonymous_bytes") +
                         part(summary, "shmem_bytes") - part(summary, "unreclaimable_bytes");
    if (is_worth_naming(names_bytes, peak_bytes))
        buffer_format(out, ". The kernel held %s more, %s what it remembers of files",
                      human_bytes(names_bytes).text,
                      figure(summary, "version") == 1 ? "such as" : "which is");
    double job_bytes = summary_metric(summary, METRIC_PEAK_MEMORY);
    if (is_worth_naming(job_bytes - peak_bytes, job_bytes))
        buffer_add_text(out, ". The job's own peak is higher: files that another cgroup read first "
                             "count there, as do processes that moved");
    if (was_short_of_memory(summary))
        buffer_format(out, ". Threads stalled for %s waiting for memory",
                      human_seconds(stalled_s(summary, "memory_pressure_s")).text);
    double sacct_bytes = cgroup_sacct_bytes(summary);
    if (isnan(sacct_bytes))
        return;
    buffer_add_text(out,
                    sacct_bytes > peak_bytes ? ". From a peak before this run, " : ". As MaxRSS, ");
    describe_sacct(sacct_bytes, figure(summary, "version"), out);
}

static void describe_shared(const json_t *summary, struct buffer *out)
{
    double others_bytes = figure(summary, "others_bytes");
    buffer_add_text(out, "not this job's own, so its memory is left out: ");
    if (others_bytes > 0)
        buffer_format(out, "other processes held %s or more in it", human_bytes(others_bytes).text);
    else
        buffer_add_text(out, "it is the whole machine's");
}

void describe_cgroup(const json_t *summary, struct buffer *out)
{
    double peak_bytes = summary_metric(summary, METRIC_PEAK_CGROUP_MEMORY),
           limit_bytes = figure(summary, "limit_bytes");
    if (is_owned_by(summary, "shared"))
        describe_shared(summary, out);
    if (isnan(peak_bytes))
        return;
    bool is_exact =
        text_equal(json_text_at(json_object_get(summary, "cgroup"), "peak_source"), "kernel");
    buffer_format(out, "%s peak%s", human_bytes(peak_bytes).text, is_exact ? "" : " as sampled");
    if (!isnan(limit_bytes))
        buffer_format(out, ", under a limit of %s", human_bytes(limit_bytes).text);
    add_cache(summary, peak_bytes, out);
    add_unreclaimable(summary, out);
    add_remarks(summary, peak_bytes, out);
}

static bool is_notable(const json_t *summary)
{
    if (is_owned_by(summary, "shared"))
        return json_object_get(json_object_get(summary, "environment"), "SLURM_CPUS_ON_NODE") ||
               summary_number(summary, "peak", "cgroup_held_bytes") >
                   CROWDED_SHARE * summary_number(summary, "allocation", "memory_bytes");
    double job_bytes = known_or(summary_metric(summary, METRIC_PEAK_MEMORY), 0);
    double more_bytes =
        fmax(summary_metric(summary, METRIC_PEAK_CGROUP_MEMORY), cgroup_sacct_bytes(summary)) -
        job_bytes;
    bool is_batch = is_owned_by(summary, "slurm pbs lsf");
    /* A scheduler reports what earlier commands left there too, but nobody else cares. */
    if (!is_batch)
        more_bytes -= known_or(figure(summary, "initial_cache_bytes"), 0) +
                      known_or(figure(summary, "initial_shmem_bytes"), 0) +
                      known_or(figure(summary, "initial_kernel_bytes"), 0) +
                      known_or(figure(summary, "others_bytes"), 0) +
                      known_or(figure(summary, "profiler_bytes"), 0);
    if (!is_batch && isnan(figure(summary, "limit_bytes")))
        return more_bytes > fmax(UNLIMITED_NOTABLE_BYTES, job_bytes);
    return more_bytes > fmax(NOTABLE_BYTES, NOTABLE_SHARE * job_bytes) ||
           was_short_of_memory(summary);
}

void describe_cgroup_if_notable(const json_t *summary, struct buffer *out)
{
    if (is_notable(summary))
        describe_cgroup(summary, out);
}

void describe_cgroup_parts(const json_t *summary, struct buffer *out)
{
    static const struct {
        const char *key, *phrase;
    } parts[] = {{"anonymous_bytes", "heaps and stacks"},
                 {"shmem_bytes", "shared memory and tmpfs"},
                 {"kernel_bytes", "kernel memory"},
                 {"cache_bytes", "file cache"}};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        double bytes = part(summary, parts[i].key);
        if (!(bytes > 0))
            continue;
        if (!out->length)
            buffer_format(out, "at %s: ", human_seconds(part(summary, "time_s")).text);
        else
            buffer_add_text(out, ", ");
        buffer_format(out, "%s %s", human_bytes(bytes).text, parts[i].phrase);
    }
    if (part(summary, "dirty_bytes") > 0)
        buffer_format(out, " (%s of it not yet written)",
                      human_bytes(part(summary, "dirty_bytes")).text);
}

void describe_cgroup_pressure(const json_t *summary, struct buffer *out)
{
    static const struct {
        const char *key, *phrase;
    } resources[] = {
        {"memory_pressure_s", "memory"}, {"cpu_pressure_s", "a core"}, {"io_pressure_s", "a disk"}};
    for (size_t i = 0; i < COUNT_OF(resources); i++)
        if (!isnan(stalled_s(summary, resources[i].key)))
            buffer_format(out, "%s %s for %s", out->length ? "," : "some thread waited",
                          human_seconds(stalled_s(summary, resources[i].key)).text,
                          resources[i].phrase);
}
