#include "writer/summary/describe_traffic.h"

/* A node is never quite still, so its traffic must be both large and steady to be worth a line. */
#define NOTABLE_BYTES (16 * MIB)
#define NOTABLE_BYTES_PER_S (MIB / 4)
#define NOTABLE_CALLS 2000
#define NOTABLE_CALLS_PER_S 20
#define NOTABLE_REQUEST_S 1.0
#define NOTABLE_REQUEST_SHARE 0.05

static double total_of(enum traffic_kind kind, const json_t *totals, size_t count)
{
    const char *name = traffic_table[kind].counts[count].name;
    return name ? json_number_at(totals, name) : NAN;
}

static bool is_file_system(enum traffic_kind kind)
{
    return kind == TRAFFIC_NFS || kind == TRAFFIC_LUSTRE;
}

bool traffic_is_notable(enum traffic_kind kind, const json_t *totals, double wall_s)
{
    double bytes = known_sum(total_of(kind, totals, METER_IN), total_of(kind, totals, METER_OUT));
    if (bytes >= fmax(NOTABLE_BYTES, NOTABLE_BYTES_PER_S * wall_s))
        return true;
    return is_file_system(kind) && (total_of(kind, totals, METER_CALLS) >=
                                        fmax(NOTABLE_CALLS, NOTABLE_CALLS_PER_S * wall_s) ||
                                    total_of(kind, totals, METER_MILLISECONDS) >=
                                        fmax(NOTABLE_REQUEST_S, NOTABLE_REQUEST_SHARE * wall_s));
}

static void add_amount(struct buffer *out, size_t start, enum unit unit, double amount,
                       const char *what)
{
    if (!isnan(amount))
        buffer_format(out, "%s%s %s", out->length > start ? ", " : "", human(unit, amount).text,
                      what);
}

void describe_traffic(enum traffic_kind kind, const json_t *totals, struct buffer *out)
{
    bool is_short = json_is_true(json_object_get(totals, "lower_bound"));
    buffer_add_text(out, is_short ? "at least " : "");
    size_t start = out->length;
    bool files = is_file_system(kind);
    add_amount(out, start, UNIT_BYTES, total_of(kind, totals, METER_IN),
               files ? "read" : "received");
    add_amount(out, start, UNIT_BYTES, total_of(kind, totals, METER_OUT),
               files ? "written" : "sent");
    double calls = files ? total_of(kind, totals, METER_CALLS) : NAN;
    double each_s = total_of(kind, totals, METER_MILLISECONDS) / calls;
    if (calls > 0)
        add_amount(out, start, UNIT_COUNT, calls,
                   kind == TRAFFIC_NFS ? "requests" : "metadata calls");
    if (calls > 0 && each_s > 0)
        buffer_format(out, " of %s on average", human_seconds(each_s).text);
}

void describe_own_traffic(double received_bytes, double sent_bytes, double loopback_bytes,
                          struct buffer *out)
{
    if (!(received_bytes + sent_bytes >= MIB))
        return;
    buffer_format(out, "%s received, %s sent", human_bytes(received_bytes).text,
                  human_bytes(sent_bytes).text);
    if (loopback_bytes > 0.999 * fmax(received_bytes, sent_bytes))
        buffer_add_text(out, ", all over loopback");
    else if (loopback_bytes > 0.01 * fmax(received_bytes, sent_bytes))
        buffer_format(out, " (%s of each over loopback)", human_bytes(loopback_bytes).text);
}

static void describe_node(enum traffic_kind kind, const json_t *summary, struct buffer *out)
{
    const json_t *totals =
        json_object_get(json_object_get(summary, "node_traffic"), traffic_table[kind].name);
    if (!traffic_is_notable(kind, totals, summary_metric(summary, METRIC_WALL)))
        return;
    buffer_add_text(out, "whole node: ");
    describe_traffic(kind, totals, out);
}

void describe_network(const json_t *summary, struct buffer *out)
{
    double received_bytes = summary_metric(summary, METRIC_NETWORK_RECEIVED);
    if (isnan(received_bytes))
        describe_node(TRAFFIC_NETWORK, summary, out);
    else
        describe_own_traffic(received_bytes, summary_metric(summary, METRIC_NETWORK_SENT),
                             summary_number(summary, "own_network", "loopback_bytes"), out);
}

void describe_fabric(const json_t *summary, struct buffer *out)
{
    describe_node(TRAFFIC_FABRIC, summary, out);
}

void describe_nfs(const json_t *summary, struct buffer *out)
{
    describe_node(TRAFFIC_NFS, summary, out);
}

void describe_lustre(const json_t *summary, struct buffer *out)
{
    describe_node(TRAFFIC_LUSTRE, summary, out);
}
