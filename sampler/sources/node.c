#include "sampler/sources/node.h"

#include "proc/node.h"

struct node_state {
    struct recorder *recorder;
    long series[NODE_COLUMNS];
    struct node node;
    struct node_sample first;
    bool has_first;
};

static struct error *open_node(const struct job_view *job, struct recorder *recorder, void **out)
{
    (void)job;
    struct node_state *state = *out = allocate(1, sizeof *state);
    state->recorder = recorder;
    for (size_t column = NODE_AVAILABLE; column < NODE_COLUMNS; column++) {
        struct series_info info = series_info_of_node(column);
        state->series[column] = source_declare(recorder, &info);
    }
    return NULL;
}

static void sample_node(void *context, double now_s)
{
    struct node_state *state = context;
    struct node_sample sample;
    node_read(&state->node, &sample);
    if (!state->has_first)
        state->first = sample;
    state->has_first = true;
    const double values[NODE_COLUMNS] = {
        [NODE_AVAILABLE] = sample.available_bytes,
        [NODE_BUSY] = sample.busy_s - state->first.busy_s,
        [NODE_IO_WAIT] = sample.io_wait_s - state->first.io_wait_s,
        [NODE_STOLEN] = sample.stolen_s - state->first.stolen_s,
        [NODE_LOAD] = sample.load,
    };
    for (size_t column = NODE_AVAILABLE; column < NODE_COLUMNS; column++)
        source_give(state->recorder, state->series[column], now_s, values[column]);
}

static void close_node(void *context)
{
    struct node_state *state = context;
    node_deinit(&state->node);
    free(state);
}

const struct source node_source = {
    .name = "node", .period_s = 2, .open = open_node, .sample = sample_node, .close = close_node};
