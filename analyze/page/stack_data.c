#include "analyze/page/stack_data.h"

#include <math.h>

#include "analyze/model/pool.h"
#include "analyze/model/samples.h"
#include "analyze/page/stack_tree.h"

enum { MOST_SAMPLES = 100000, FINEST_SLICES = 1 << 14 };

enum { VIEW_RUNNING, VIEW_WAITING };

struct sample {
    long first, last, node, view;
    double seconds;
};

struct samples {
    ARRAY(struct sample) list;
    struct map index;
    long slices;
};

static void merge_sample(struct samples *samples, struct sample sample)
{
    uint64_t key = hash_bytes(&sample, offsetof(struct sample, seconds));
    size_t position = map_number(&samples->index, key);
    if (position) {
        samples->list.items[position - 1].seconds += sample.seconds;
        return;
    }
    *array_push(&samples->list) = sample;
    map_set_number(&samples->index, key, samples->list.count);
}

static void samples_deinit(struct samples *samples)
{
    array_free(&samples->list);
    map_deinit(&samples->index);
}

static void add_sample(struct samples *samples, struct sample sample)
{
    merge_sample(samples, sample);
    while (samples->list.count > MOST_SAMPLES && samples->slices > 1) {
        struct samples coarser = {.slices = samples->slices / 2};
        array_each (old, &samples->list)
            merge_sample(&coarser, (struct sample){old->first / 2, old->last / 2, old->node,
                                                   old->view, old->seconds});
        samples_deinit(samples);
        *samples = coarser;
    }
}

struct gathering {
    const struct weights *views[2];
    long *nodes[2]; /* by stack */
    struct samples samples;
    double wall_s, longest_fold_s;
};

static void gathering_init(struct gathering *gathering, json_t *stacks)
{
    stack_tree_put(stacks, STACKS_BY_LINE, gathering->views, 2, gathering->nodes);
}

/* Over the whole run. */
static void add_timeless(struct gathering *gathering, int view, size_t stack)
{
    if (gathering->nodes[view][stack] != NO_ROW)
        add_sample(&gathering->samples,
                   (struct sample){0, gathering->samples.slices - 1, gathering->nodes[view][stack],
                                   view, gathering->views[view]->seconds.items[stack]});
}

static void gathering_finish(struct gathering *gathering, json_t *stacks)
{
    json_t *flat = json_list(stacks, "samples");
    array_each (sample, &gathering->samples.list) {
        const double cells[] = {(double)sample->first, (double)(sample->last - sample->first + 1),
                                (double)sample->node, (double)sample->view,
                                round(sample->seconds * 1e6)};
        for (size_t i = 0; i < COUNT_OF(cells); i++)
            json_array_append_new(flat, json_from_number(cells[i]));
    }
    json_set_number(stacks, "slices", (double)gathering->samples.slices);
    samples_deinit(&gathering->samples);
    free(gathering->nodes[0]);
    free(gathering->nodes[1]);
}

static long slice_of(const struct gathering *gathering, double time_s)
{
    return (long)fmin(fmax(time_s / gathering->wall_s * (double)gathering->samples.slices, 0),
                      (double)gathering->samples.slices - 1);
}

static void add_stack_sample(void *context, const struct stack_sample *sample)
{
    struct gathering *gathering = context;
    int view = activity_is_cpu(sample->activity) ? VIEW_RUNNING : VIEW_WAITING;
    long node = gathering->nodes[view][sample->stack];
    if (node == NO_ROW || sample->activity == ACTIVITY_RUNQUEUE ||
        (sample->flags & STACK_FLAG_PARKED))
        return;
    if (sample_is_folded(gathering->views[view]->run, sample))
        gathering->longest_fold_s =
            fmax(gathering->longest_fold_s, sample->end_s - sample->start_s);
    long first = slice_of(gathering, sample->start_s), last = slice_of(gathering, sample->end_s);
    add_sample(&gathering->samples,
               (struct sample){first < last ? first : last, last, node, view, sample->seconds});
}

struct error *page_add_stacks(struct page *page, const struct weights *running,
                              const struct weights *waiting)
{
    const struct run *run = running->run;
    AUTO_ANSWER struct answer notes;
    answer_init(&notes);
    weights_explain(running, &notes);

    json_t *stacks = json_section(page->data, "stacks");
    struct gathering gathering = {
        {running, waiting}, .samples.slices = FINEST_SLICES, .wall_s = run->wall_s};
    json_set_number(stacks, "length", run->wall_s);
    gathering_init(&gathering, stacks);
    struct error *error = samples_scan(run, running->seconds.count, SAMPLE_TIME_COLUMNS,
                                       add_stack_sample, &gathering);
    /* What no stack covers is the last. */
    add_timeless(&gathering, VIEW_RUNNING, running->seconds.count - 1);
    if (run->folded) {
        double slice_s = run->wall_s / (double)gathering.samples.slices;
        answer_paragraph(&notes,
                         "Samples were folded, and are placed in time only to about %s. For a "
                         "shorter stretch the stacks below are an estimate.",
                         human_seconds(fmax(slice_s, gathering.longest_fold_s)).text);
    }
    render_html(&notes, &page->body);
    gathering_finish(&gathering, stacks);
    return error;
}

void page_add_pooled(struct page *page, const struct weights *first, const struct weights *second,
                     bool differential)
{
    json_t *stacks = json_section(page->data, "stacks");
    struct gathering gathering = {{first, second}, .samples.slices = 1};
    json_object_set_new(stacks, "differential", json_boolean(differential));
    gathering_init(&gathering, stacks);
    for (int view = 0; view < 2; view++)
        for (size_t stack = 0; stack < gathering.views[view]->seconds.count; stack++)
            add_timeless(&gathering, view, stack);
    gathering_finish(&gathering, stacks);
}

struct error *page_add_job_stacks(struct page *page, const struct entry *job)
{
    AUTO_WEIGHTS struct weights running = {.clock = CLOCK_CPU}, waiting = {.clock = CLOCK_WAIT};
    TRY(pool_add_entry(&running, job, NULL));
    TRY(pool_add_entry(&waiting, job, NULL));
    page_add_pooled(page, &running, &waiting, false);
    return NULL;
}
