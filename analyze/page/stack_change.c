#include "analyze/page/stack_change.h"

#include <math.h>

#include "analyze/history/changed_functions.h"
#include "analyze/model/pool.h"
#include "analyze/page/stack_tree.h"
#include "analyze/page/verdicts.h"
#include "proc/base/text.h"

enum { RUNNING, WAITING, CLOCKS, VIEWS = SIDES * CLOCKS };

/* Weights are summed over the runs. */
struct side {
    entry_list runs;
    char *caption;
    struct weights clocks[CLOCKS];
};

/* As `compare` counts waiting: that the machine was busy is no function's doing. */
static void keep_only_waits(struct weights *wall)
{
    long no_core = profile_add_marker(&wall->profile, NO_CORE);
    array_extend(&wall->seconds, wall->profile.stacks.count);
    array_each (seconds, &wall->seconds)
        *seconds = 0;
    array_each (wait, &wall->waits)
        wall->seconds.items[wait->stack] += wait->seconds;
    wall->seconds.items[no_core] = wall->activity_s[ACTIVITY_RUNQUEUE];
}

static struct error *read_side(struct side *side, const struct request *request)
{
    side->clocks[RUNNING].clock = CLOCK_CPU;
    side->clocks[WAITING].clock = CLOCK_WALL;
    array_each (entry, &side->runs)
        for (int clock = 0; clock < CLOCKS; clock++)
            TRY(pool_add_whole(&side->clocks[clock], *entry, request));
    keep_only_waits(&side->clocks[WAITING]);
    return NULL;
}

static char *side_caption(const struct request *request, const entry_list selected[SIDES], int side,
                          size_t runs_read)
{
    AUTO_FREE char *name = side_name(request, selected, side);
    if (selected[side].count == 1)
        return text_copy(name);
    if (runs_read == selected[side].count)
        return text_format("%s: the mean of its %zu runs", name, runs_read);
    if (runs_read == 1)
        return text_format("%s: its one run with stacks", name);
    return text_format("%s: the mean of its latest %zu runs with stacks", name, runs_read);
}

static json_t *mean_by_node(const struct weights *sum, const long *node_of_stack, size_t nodes,
                            size_t runs)
{
    AUTO_FREE double *seconds = allocate(nodes, sizeof *seconds);
    for (size_t stack = 0; stack < sum->seconds.count; stack++)
        if (node_of_stack[stack] != NO_ROW)
            seconds[node_of_stack[stack]] += sum->seconds.items[stack];
    json_t *list = json_array();
    for (size_t node = 0; node < nodes; node++)
        json_array_append_new(list, json_from_number(round(seconds[node] / (double)runs * 1e6)));
    return list;
}

static void put_sides(json_t *stacks, const struct request *request, const struct side sides[SIDES])
{
    const struct weights *views[VIEWS];
    long *node_of_stack[VIEWS];
    for (int view = 0; view < VIEWS; view++)
        views[view] = &sides[view / CLOCKS].clocks[view % CLOCKS];
    stack_tree_put(stacks, STACKS_BY_NAME, views, VIEWS, node_of_stack);
    json_object_set_new(stacks, "only_cpu_compared",
                        json_boolean(clock_compared(request) == CLOCK_CPU));
    size_t nodes = json_array_size(json_list(stacks, "nodes"));
    for (int which = BASE; which < SIDES; which++) {
        const struct side *side = &sides[which];
        const struct weights *running = &side->clocks[RUNNING];
        json_t *item = json_add_object(json_list(stacks, "sides"));
        json_set_text(item, "caption", side->caption);
        json_set_number(item, "sample_s",
                        running->activity_s[ACTIVITY_CPU] / running->cpu_samples /
                            (double)side->runs.count);
        for (int clock = 0; clock < CLOCKS; clock++) {
            AUTO_FREE long *of_stack = node_of_stack[which * CLOCKS + clock];
            json_array_append_new(
                json_list(item, "microseconds"),
                mean_by_node(&side->clocks[clock], of_stack, nodes, side->runs.count));
        }
    }
}

static struct error *add_section(struct page *page, const struct request *request,
                                 struct side sides[SIDES])
{
    page_open_section(page, "stacks", "Where the time changed");
    if (sides[BASE].runs.count && sides[NEW].runs.count) {
        TRY(read_side(&sides[BASE], request));
        TRY(read_side(&sides[NEW], request));
        put_sides(json_section(page->data, "stacks"), request, sides);
    } else {
        AUTO_FREE char *text = text_format(
            "The %s has no stacks. Record both sides with runprof --stacks to compare them here.",
            sides[BASE].runs.count ? "current side" : "baseline");
        html_element(&page->body, "p class=\"quiet\"", text);
    }
    page_close_section(page);
    return NULL;
}

struct error *page_add_stack_change(struct page *page, const struct request *request,
                                    const entry_list sides[SIDES])
{
    struct side read[SIDES] = {0};
    struct error *error = NULL;
    for (int side = BASE; side < SIDES; side++) {
        latest_with_stacks(&sides[side], &read[side].runs);
        read[side].caption = side_caption(request, sides, side, read[side].runs.count);
    }
    if (read[BASE].runs.count || read[NEW].runs.count)
        error = add_section(page, request, read);
    for (int side = BASE; side < SIDES; side++) {
        array_free(&read[side].runs);
        free(read[side].caption);
        for (int clock = 0; clock < CLOCKS; clock++)
            weights_deinit(&read[side].clocks[clock]);
    }
    return error;
}
