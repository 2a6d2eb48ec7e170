#include "analyze/model/weights.h"

#include <math.h>

#include "analyze/model/samples.h"
#include "analyze/model/usage_query.h"
#include "proc/base/text.h"
#include "proc/stack_gap.h"
#include "writer/reduce/gpu_waits.h"
#include "writer/summary/describe_hot.h"

/* Times are rounded, so a sample that lies inside the window may seem to reach just past it. */
#define WHOLE_SHARE 0.999
#define NOTABLE_ESTIMATE_SHARE 0.05

const char *const clock_names[CLOCK_KINDS] = {"cpu", "wait", "wall", "wakeups"};

static void add_wait(struct weights *weights, struct stack_wait wait)
{
    const long parts[] = {wait.stack, wait.file, wait.activity};
    uint64_t key = hash_bytes(parts, sizeof parts);
    size_t position = map_number(&weights->wait_index, key);
    if (position) {
        weights->waits.items[position - 1].seconds += wait.seconds;
    } else {
        *array_push(&weights->waits) = wait;
        map_set_number(&weights->wait_index, key, weights->waits.count);
    }
}

static void add_file_cpu(struct weights *weights, const struct stack_sample *sample, double seconds)
{
    if (sample->file == NO_ROW || sample->file >= (long)weights->profile.files.count)
        return;
    const long parts[] = {sample->stack, sample->file, sample->flags};
    uint64_t key = hash_bytes(parts, sizeof parts);
    if (!map_number(&weights->file_cpu_index, key)) {
        *array_push(&weights->file_cpu) =
            (struct stack_file_cpu){sample->stack, sample->file, sample->flags};
        map_set_number(&weights->file_cpu_index, key, weights->file_cpu.count);
    }
    weights->file_cpu.items[map_number(&weights->file_cpu_index, key) - 1].seconds += seconds;
}

static bool is_left_out(const struct weights *weights, unsigned flags)
{
    if (weights->all_threads)
        return false;
    return (flags & STACK_FLAG_PARKED) ||
           ((flags & STACK_FLAG_SECONDARY) && weights->clock != CLOCK_WAIT);
}

static bool is_wait(enum activity activity)
{
    return activity > ACTIVITY_RUNQUEUE;
}

static bool is_on_clock(enum clock clock, enum activity activity)
{
    if (clock == CLOCK_CPU)
        return activity_is_cpu(activity);
    return clock == CLOCK_WALL || is_wait(activity);
}

struct stack_sample weights_classify(const struct weights *weights,
                                     const struct stack_sample *sample)
{
    struct stack_sample counted = *sample;
    if ((size_t)sample->stack < weights->awaits_gpu.count &&
        weights->awaits_gpu.items[sample->stack] &&
        activity_awaiting_gpu(sample->activity) == ACTIVITY_GPU) {
        counted.activity = ACTIVITY_GPU;
        counted.flags &= ~(unsigned)(STACK_FLAG_PARKED | STACK_FLAG_SECONDARY);
        counted.file = counted.peer = NO_ROW;
    }
    return counted;
}

double weights_of_sample(const struct weights *weights, const struct stack_sample *sample)
{
    const struct run *run = weights->run;
    double share = run->narrowed ? window_share(&run->window, sample->start_s, sample->end_s) : 1;
    if (weights->in_bytes)
        return 0;
    if (weights->clock == CLOCK_WAKEUPS)
        return isfinite(sample->wakeups) ? share * sample->wakeups : 0;
    bool counts = is_on_clock(weights->clock, sample->activity) &&
                  !is_left_out(weights, weights_classify(weights, sample).flags);
    return counts ? share * sample->seconds : 0;
}

static void add_sample(void *context, const struct stack_sample *stored)
{
    struct weights *weights = context;
    const struct stack_sample counted = weights_classify(weights, stored), *sample = &counted;
    const struct run *run = weights->run;
    double share = run->narrowed ? window_share(&run->window, sample->start_s, sample->end_s) : 1;
    double seconds = sample->seconds * share;
    if (!(seconds > 0))
        return;
    if (is_left_out(weights, sample->flags)) {
        weights->left_out_s += seconds;
        return;
    }
    weights->activity_s[sample->activity] += seconds;
    if (sample->activity == ACTIVITY_CPU)
        weights->cpu_by_stack.items[sample->stack] += seconds;
    if (sample->activity == ACTIVITY_CPU && weights->clock == CLOCK_CPU)
        add_file_cpu(weights, sample, seconds);
    if (sample->flags & STACK_FLAG_SPINNING)
        weights->spinning_s.items[sample->stack] += seconds;
    if (is_wait(sample->activity)) {
        long file = sample->file < (long)weights->profile.files.count ? sample->file : NO_ROW;
        add_wait(weights, (struct stack_wait){sample->stack, file, sample->activity, seconds});
    }
    if (!is_on_clock(weights->clock, sample->activity))
        return;
    weights->seconds.items[sample->stack] += seconds;
    weights->total_s += seconds;
    if (sample->flags & STACK_FLAG_OUTSIDE)
        weights->outside_s += seconds;
    if (sample->flags & STACK_FLAG_RECOVERED)
        weights->recovered_s += seconds;
    if (share < WHOLE_SHARE && sample_is_folded(run, sample)) {
        weights->estimated_s += seconds;
        weights->longest_cut_s = fmax(weights->longest_cut_s, sample->end_s - sample->start_s);
    }
}

struct error *weights_start(const struct run *run, struct weights *out)
{
    *out = (struct weights){.run = run};
    TRY(recording_read_profile(&run->recording, &run->own_code, &out->profile));
    profile_add_gap(&out->profile, GAP_UNEXPLAINED);
    out->awaits_gpu.items = stacks_awaiting_gpu(&out->profile);
    out->awaits_gpu.count = out->profile.stacks.count;
    array_extend(&out->seconds, out->profile.stacks.count);
    array_extend(&out->cpu_by_stack, out->profile.stacks.count);
    array_extend(&out->spinning_s, out->profile.stacks.count);
    return NULL;
}

double *weights_by_file(const struct weights *weights)
{
    double *seconds = allocate(weights->profile.files.count, sizeof *seconds);
    array_each (wait, &weights->waits)
        if (wait->file != NO_ROW)
            seconds[wait->file] += wait->seconds;
    return seconds;
}

/* CPU time that the clocks saw and no sample did goes to the last stack. */
static void add_remainder(struct weights *weights, double cpu_s)
{
    weights->cpu_s = cpu_s;
    weights->cpu_samples =
        summary_samples_in(weights->run->summary, weights->activity_s[ACTIVITY_CPU]);
    double missing_s =
        cpu_s - weights->activity_s[ACTIVITY_CPU] - weights->activity_s[ACTIVITY_UNCOVERED];
    if (!(missing_s > 0) || !run_has_stacks(weights->run))
        return;
    weights->activity_s[ACTIVITY_UNCOVERED] += missing_s;
    if (weights->clock == CLOCK_WAIT)
        return;
    *array_last(&weights->seconds) = missing_s;
    weights->total_s += missing_s;
}

static void add_wakeups(void *context, const struct stack_sample *sample)
{
    struct weights *weights = context;
    double wakeups = weights_of_sample(weights, sample);
    if (!(wakeups > 0))
        return;
    weights->seconds.items[sample->stack] += wakeups;
    weights->total_s += wakeups;
    add_wait(weights, (struct stack_wait){sample->stack, NO_ROW,
                                          weights_classify(weights, sample).activity, wakeups});
}

/* Those that the kernel counted and no sample has get a stack of their own. */
static struct error *read_wakeups(struct weights *weights)
{
    double counted;
    TRY(samples_scan(weights->run, weights->seconds.count, COLUMN(STACK_SAMPLE_WAKEUPS),
                     add_wakeups, weights));
    TRY(usage_query_total(weights->run, METRIC_VOLUNTARY_SWITCHES, &counted));
    if (!(counted > weights->total_s) || !run_has_stacks(weights->run))
        return NULL;
    long rest = profile_add_marker(&weights->profile, "[wakeups with no stack]");
    array_extend(&weights->seconds, weights->profile.stacks.count);
    array_extend(&weights->cpu_by_stack, weights->profile.stacks.count);
    array_extend(&weights->spinning_s, weights->profile.stacks.count);
    weights->seconds.items[rest] = counted - weights->total_s;
    weights->total_s = counted;
    return NULL;
}

static void add_suspended(void *context, const struct stack_sample *sample)
{
    struct weights *weights = context;
    const struct run *run = weights->run;
    double share = run->narrowed ? window_share(&run->window, sample->start_s, sample->end_s) : 1;
    weights->suspended_s.items[sample->stack] += share * sample->seconds;
}

struct error *weights_read(const struct run *run, enum clock clock, bool all_threads,
                           struct weights *out)
{
    double cpu_s;
    TRY(weights_start(run, out));
    out->clock = clock;
    out->all_threads = all_threads;
    if (clock == CLOCK_WAKEUPS)
        return read_wakeups(out);
    TRY(samples_scan(run, out->seconds.count, COLUMN(STACK_SAMPLE_FILE), add_sample, out));
    if (clock != CLOCK_CPU) {
        array_extend(&out->suspended_s, out->seconds.count);
        TRY(samples_scan_tasks(run, out->seconds.count, add_suspended, out));
    }
    TRY(usage_query_cpu(run, &cpu_s));
    add_remainder(out, cpu_s);
    return NULL;
}

static void add_to_both(void *context, const struct stack_sample *sample)
{
    struct weights **both = context;
    add_sample(both[0], sample);
    add_sample(both[1], sample);
}

struct error *weights_read_both(const struct run *run, struct weights *running,
                                struct weights *waiting)
{
    double cpu_s;
    *waiting = (struct weights){0};
    TRY(weights_start(run, running));
    TRY(weights_start(run, waiting));
    running->clock = CLOCK_CPU;
    waiting->clock = CLOCK_WAIT;
    struct weights *both[] = {running, waiting};
    TRY(samples_scan(run, running->seconds.count, COLUMN(STACK_SAMPLE_FILE), add_to_both, both));
    TRY(usage_query_cpu(run, &cpu_s));
    add_remainder(running, cpu_s);
    add_remainder(waiting, cpu_s);
    return NULL;
}

void weights_deinit(struct weights *weights)
{
    profile_deinit(&weights->profile);
    array_free(&weights->awaits_gpu);
    array_free(&weights->seconds);
    array_free(&weights->cpu_by_stack);
    array_free(&weights->spinning_s);
    array_free(&weights->suspended_s);
    array_free(&weights->waits);
    map_deinit(&weights->wait_index);
    array_free(&weights->file_cpu);
    map_deinit(&weights->file_cpu_index);
    names_deinit(&weights->pooled_files);
}

struct weights weights_with_view(const struct weights *weights, struct profile view)
{
    struct weights shown = *weights;
    shown.profile = view;
    return shown;
}

static void add_few_samples(const struct weights *weights, json_t *coverage, struct buffer *text)
{
    enum { FEW_SAMPLES = 10 };
    json_set_number(coverage, "cpu_samples", round(weights->cpu_samples));
    if (weights->clock != CLOCK_CPU || !(weights->cpu_samples > 0))
        return;
    AUTO_FREE char *few = describe_few_samples(weights->cpu_samples);
    double least_share =
        FEW_SAMPLES / weights->cpu_samples * weights->activity_s[ACTIVITY_CPU] / weights->total_s;
    if (few)
        buffer_format(text, " There are %s; a longer run gives more.", few);
    else if (least_share >= 0.01)
        buffer_format(text, " A share under %s rests on fewer than %d samples.",
                      human_share(least_share).text, FEW_SAMPLES);
}

static void add_reasons(const struct weights *weights, double whole_s, json_t *coverage,
                        struct buffer *text)
{
    enum { NAMED_REASONS = 3 };
    ranking ranks = {0};
    profile_rank(&weights->profile, &weights->seconds, &(struct ranking_rules){RANK_FUNCTION},
                 &ranks);
    json_t *missing = json_list(coverage, "missing");
    array_each (rank, &ranks) {
        const struct frame *frame = rank->frame;
        if (frame->gap == GAP_NONE)
            continue;
        AUTO_FREE char *reason = text_format(
            "%s%s%s", frame->gap_role, *frame->gap_role ? ": " : "", stack_gap_phrase(frame->gap));
        json_t *item = json_add_object(missing);
        json_set_text(item, "reason", reason);
        json_set_number(item, "cpu_s", rank->self_s);
        if (json_array_size(missing) <= NAMED_REASONS && rank->self_s >= 0.0005 * whole_s)
            buffer_format(text, "%s %s, %s", json_array_size(missing) == 1 ? " Missing:" : ";",
                          human_share(rank->self_s / whole_s).text, reason);
    }
    if (!text_ends_with(text->data, "."))
        buffer_add_char(text, '.');
    array_free(&ranks);
}

void weights_warn_of_folds(const struct weights *weights, struct answer *answer)
{
    if (weights->estimated_s > NOTABLE_ESTIMATE_SHARE * weights->total_s)
        answer_warn(
            answer, "folded-window",
            "%s of this time is an estimate: the window cuts through samples that were folded over "
            "up to %s, and takes each to be spread evenly. --phase and --span are exact",
            human_share(weights->estimated_s / weights->total_s).text,
            human_seconds(weights->longest_cut_s).text);
}

void weights_explain(const struct weights *weights, struct answer *answer)
{
    double covered_s = weights->activity_s[ACTIVITY_CPU],
           whole_s = covered_s + weights->activity_s[ACTIVITY_UNCOVERED];
    json_t *coverage = json_section(answer->document, "coverage");
    json_set_number(coverage, "cpu_s", weights->cpu_s);
    json_set_number(coverage, "covered_percent", 100 * covered_s / whole_s);
    AUTO_BUFFER struct buffer text = {0};
    if (whole_s > 0) {
        buffer_format(&text, "Stacks cover %s of the %s of CPU time.",
                      human_share(covered_s / whole_s).text, human_seconds(weights->cpu_s).text);
        add_reasons(weights, whole_s, coverage, &text);
    }
    add_few_samples(weights, coverage, &text);
    if (weights->outside_s > 0)
        buffer_format(&text, " %s was read from outside while it ran, and is less certain.",
                      human_share(weights->outside_s / weights->total_s).text);
    if (weights->clock != CLOCK_CPU && weights->left_out_s > 0)
        buffer_format(&text,
                      " Left out: %s in which threads were parked or parents waited for the real "
                      "work (--all-threads counts them).",
                      human_seconds(weights->left_out_s).text);
    json_set_number(coverage, "outside_s", weights->outside_s);
    json_set_number(coverage, "recovered_s", weights->recovered_s);
    json_set_number(coverage, "parked_s", weights->left_out_s);
    if (text.length)
        answer_paragraph(answer, "%s", text_trim(text.data));
}
