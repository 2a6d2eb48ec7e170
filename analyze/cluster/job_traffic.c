#include "analyze/cluster/job_traffic.h"

#include "analyze/model/node_traffic.h"
#include "writer/summary/describe_traffic.h"

static void add_own(const struct entry *job, struct answer *answer)
{
    double received_bytes = job->metrics[METRIC_NETWORK_RECEIVED],
           sent_bytes = job->metrics[METRIC_NETWORK_SENT];
    json_set_number(answer->document, metric_table[METRIC_NETWORK_RECEIVED].name, received_bytes);
    json_set_number(answer->document, metric_table[METRIC_NETWORK_SENT].name, sent_bytes);
    AUTO_BUFFER struct buffer text = {0};
    describe_own_traffic(received_bytes, sent_bytes, NAN, &text);
    if (text.length)
        answer_field(answer, traffic_table[TRAFFIC_OWN_NETWORK].label, "%s", text.data);
}

void job_add_traffic(const struct entry *job, const json_t *nodes, struct answer *answer)
{
    add_own(job, answer);
    json_t *sums = json_section(answer->document, "node_traffic");
    size_t count = json_array_size(nodes);
    for (enum traffic_kind kind = 0; kind < NODE_TRAFFIC_KINDS; kind++) {
        json_t *sum = node_traffic_sum(nodes, traffic_table[kind].name);
        if (sum)
            json_object_set_new(sums, traffic_table[kind].name, sum);
        if (!traffic_is_notable(kind, sum, job->metrics[METRIC_WALL] * (double)count))
            continue;
        AUTO_BUFFER struct buffer text = {0};
        describe_traffic(kind, sum, &text);
        answer_field(answer, traffic_table[kind].label, "%s: %s",
                     count > 1 ? short_text_format("%zu whole nodes", count).text : "whole node",
                     text.data);
    }
}
