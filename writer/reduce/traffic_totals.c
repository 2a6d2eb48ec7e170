#include "writer/reduce/traffic_totals.h"

#include "writer/summary/summary.h"
#include "writer/traffic.h"

/* Totals whose first reading came later in the run than this are not the run's. */
#define LATEST_START_SHARE 0.05

static bool is_from_launch(const double facts[FACT_COUNT], const struct traffic_info *info,
                           const json_t *summary)
{
    return facts[info->from] <= LATEST_START_SHARE * summary_metric(summary, METRIC_WALL);
}

static void set_node_kind(const double facts[FACT_COUNT], const struct traffic_info *info,
                          json_t *summary)
{
    if (isnan(facts[info->state]))
        return;
    json_t *section = json_section(json_section(summary, "node_traffic"), info->name);
    bool is_short = facts[info->state] == TRAFFIC_LOWER_BOUND;
    for (size_t i = 0; i < METER_COUNTS && info->counts[i].name; i++) {
        double total = facts[info->counts[i].total];
        bool is_known = is_from_launch(facts, info, summary) && (total > 0 || !is_short);
        json_set_number(section, info->counts[i].name, is_known ? total : NAN);
    }
    json_set_number(section, "from_s", round(facts[info->from] * 1e6) / 1e6);
    json_object_set_new(section, "lower_bound", json_boolean(is_short));
    if (facts[info->state] == TRAFFIC_DENIED)
        json_object_set_new(section, "denied", json_true());
}

void traffic_totals_apply(const double facts[FACT_COUNT], json_t *summary)
{
    for (size_t kind = 0; kind < NODE_TRAFFIC_KINDS; kind++)
        set_node_kind(facts, &traffic_table[kind], summary);
    const struct traffic_info *own = &traffic_table[TRAFFIC_OWN_NETWORK];
    /* Like every counter, those of a run that was killed are as last read. */
    bool is_whole = facts[own->state] == TRAFFIC_EXACT ||
                    (facts[own->state] == TRAFFIC_LOWER_BOUND && facts[FACT_COMPLETE] != 1);
    if (!is_whole || !is_from_launch(facts, own, summary))
        return;
    summary_set_metric(summary, METRIC_NETWORK_RECEIVED, facts[FACT_OWN_NETWORK_RECEIVED]);
    summary_set_metric(summary, METRIC_NETWORK_SENT, facts[FACT_OWN_NETWORK_SENT]);
    json_set_number(json_section(summary, own->name), own->counts[METER_LOOPBACK].name,
                    facts[FACT_OWN_NETWORK_LOOPBACK]);
}
