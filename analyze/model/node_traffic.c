#include "analyze/model/node_traffic.h"

#include "proc/base/text.h"
#include "writer/summary/summary.h"

void node_traffic_add_rank(json_t *traffic, const json_t *summary)
{
    const char *kind;
    const json_t *totals;
    json_object_foreach (json_object_get(summary, "node_traffic"), kind, totals) {
        double covered_s = summary_metric(summary, METRIC_WALL) - json_number_at(totals, "from_s");
        if (!(covered_s > known_or(json_number_at(json_object_get(traffic, kind), "covered_s"), 0)))
            continue;
        json_t *copy = json_deep_copy(totals);
        json_object_del(copy, "from_s");
        json_set_number(copy, "covered_s", covered_s);
        json_object_set_new(traffic, kind, copy);
    }
}

json_t *node_traffic_sum(const json_t *nodes, const char *kind)
{
    json_t *sum = NULL, *node, *value;
    bool is_short = false;
    const char *key;
    size_t i;
    json_array_foreach (nodes, i, node) {
        json_t *totals = json_object_get(json_object_get(node, "node_traffic"), kind);
        is_short |= !totals || json_is_true(json_object_get(totals, "lower_bound"));
        sum = sum || !totals ? sum : json_object();
        json_object_foreach (totals, key, value) {
            if (json_is_boolean(value) || text_equal(key, "covered_s"))
                continue;
            is_short |= json_is_null(value);
            json_set_number(sum, key, known_sum(json_number_at(sum, key), json_as_number(value)));
        }
    }
    if (sum)
        json_object_set_new(sum, "lower_bound", json_boolean(is_short));
    return sum;
}
