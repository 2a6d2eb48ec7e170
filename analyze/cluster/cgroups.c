#include "analyze/cluster/cgroups.h"

#include <math.h>

#include "proc/base/text.h"
#include "proc/metrics.h"
#include "writer/summary/describe_cgroup.h"

#define PEAK "peak_cgroup_memory_bytes"
#define UNRECLAIMABLE "cgroup_unreclaimable_bytes"
#define CACHE "cgroup_cache_bytes"
#define NAMED_SHARE 0.05

/* By host and then by id, the figures of the rank that saw each cgroup at its highest. */
static json_t *distinct_cgroups(const json_t *ranks)
{
    json_t *hosts = json_object();
    size_t i;
    const json_t *rank;
    json_array_foreach (ranks, i, rank) {
        if (isnan(json_number_at(rank, PEAK)))
            continue;
        json_t *cgroup = json_section(json_section(hosts, json_text_at(rank, "host")),
                                      plain_number(json_number_at(rank, "cgroup_id")).text);
        if (json_number_at(rank, PEAK) > known_or(json_number_at(cgroup, PEAK), -1)) {
            json_set_number(cgroup, PEAK, json_number_at(rank, PEAK));
            json_set_number(cgroup, CACHE, json_number_at(rank, CACHE));
        }
        json_set_number(
            cgroup, UNRECLAIMABLE,
            fmax(json_number_at(cgroup, UNRECLAIMABLE), json_number_at(rank, UNRECLAIMABLE)));
    }
    return hosts;
}

static void set_sums(json_t *cgroups, json_t *node)
{
    static const char *const keys[] = {PEAK, UNRECLAIMABLE, CACHE};
    json_set_number(node, "cgroups",
                    json_object_size(cgroups) ? (double)json_object_size(cgroups) : NAN);
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        double sum = json_object_size(cgroups) ? 0 : NAN;
        const char *id;
        const json_t *cgroup;
        json_object_foreach (cgroups, id, cgroup)
            sum += json_number_at(cgroup, keys[i]);
        json_set_number(node, keys[i], sum);
    }
}

static void describe_node(const json_t *node, struct buffer *out)
{
    double count = json_number_at(node, "cgroups"), peak_bytes = json_number_at(node, PEAK);
    if (count > 1)
        buffer_format(out, "the peaks of the %.0f cgroups on %s add up to %s", count,
                      json_text_at(node, "host"), human_bytes(peak_bytes).text);
    else
        buffer_format(out, "%s peak on %s%s", human_bytes(peak_bytes).text,
                      json_text_at(node, "host"),
                      json_number_at(node, "ranks") > 1 ? ", in one cgroup" : "");
    if (json_number_at(node, CACHE) > NAMED_SHARE * peak_bytes)
        buffer_format(out,
                      "; %s of that is file cache, which the kernel frees when memory is short",
                      human_bytes(json_number_at(node, CACHE)).text);
    if (!isnan(json_number_at(node, UNRECLAIMABLE)))
        buffer_format(out, ". Up to %s could not be reclaimed",
                      human_bytes(json_number_at(node, UNRECLAIMABLE)).text);
}

static void add_sacct(const json_t *ranks, struct buffer *out)
{
    const json_t *rank, *largest = NULL;
    size_t i;
    json_array_foreach (ranks, i, rank)
        if (json_number_at(rank, "sacct_bytes") >
            known_or(json_number_at(largest, "sacct_bytes"), 0))
            largest = rank;
    if (!largest)
        return;
    buffer_add_text(out, ". For the largest of the step's cgroups, ");
    describe_sacct(json_number_at(largest, "sacct_bytes"),
                   json_number_at(largest, "cgroup_version"), out);
}

void cgroups_add(const json_t *ranks, json_t *nodes, struct answer *answer)
{
    AUTO_JSON json_t *hosts = distinct_cgroups(ranks);
    const json_t *fullest = NULL, *rank;
    json_t *node;
    size_t i, shared = 0;
    json_array_foreach (nodes, i, node) {
        set_sums(json_object_get(hosts, json_text_at(node, "host")), node);
        if (json_number_at(node, PEAK) > known_or(json_number_at(fullest, PEAK), -1))
            fullest = node;
    }
    json_array_foreach (ranks, i, rank)
        shared += text_equal(json_text_at(rank, "cgroup_owner"), "shared") &&
                  !json_object_get(json_object_get(hosts, json_text_at(rank, "host")),
                                   plain_number(json_number_at(rank, "cgroup_id")).text);
    AUTO_BUFFER struct buffer text = {0};
    if (fullest)
        describe_node(fullest, &text);
    add_sacct(ranks, &text);
    if (shared)
        buffer_format(&text, "%s for %zu rank%s, whose cgroup is not the job's own",
                      fullest ? ". Left out" : "left out", shared, text_plural((double)shared));
    if (text.length)
        answer_field(answer, "Cgroup", "%s", text.data);
}
