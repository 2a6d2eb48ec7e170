#include "analyze/model/weights.h"

#include <math.h>

#include "analyze/model/usage_query.h"
#include "proc/base/text.h"

#define UNEXPLAINED "[no stack: start, exit or chance]"

const char *const clock_names[CLOCK_KINDS] = {"cpu", "wait", "wall"};

static void add_wait(struct weights *weights, struct wait wait)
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

static void add_stack_sample(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    struct weights *weights = context;
    long stack = row_number(row[STACK_SAMPLE_STACK], weights->seconds.count),
         activity = row_number(row[STACK_SAMPLE_ACTIVITY], ACTIVITY_COUNT);
    double seconds = row[STACK_SAMPLE_SECONDS].number * window_share(&weights->run->window,
                                                                     row[STACK_SAMPLE_START].number,
                                                                     row[STACK_SAMPLE_TIME].number);
    if (stack == NO_ROW || activity == NO_ROW || !(seconds > 0 && isfinite(seconds)) ||
        !run_counts_process(weights->run, row[STACK_SAMPLE_PROCESS]))
        return;
    int flags = cell_integer(row[STACK_SAMPLE_FLAGS]);
    if (!weights->all_threads &&
        (flags & (weights->clock == CLOCK_WAIT ? STACK_FLAG_PARKED
                                               : STACK_FLAG_PARKED | STACK_FLAG_SECONDARY))) {
        weights->left_out_s += seconds;
        return;
    }
    weights->activity_s[activity] += seconds;
    weights->cpu_by_stack.items[stack] += activity == ACTIVITY_CPU ? seconds : 0;
    weights->spinning_s.items[stack] += flags & STACK_FLAG_SPINNING ? seconds : 0;
    bool waits = activity > ACTIVITY_RUNQUEUE;
    if (waits)
        add_wait(weights,
                 (struct wait){stack,
                               row_number(row[STACK_SAMPLE_FILE], weights->profile.files.count),
                               activity, seconds});
    if (weights->clock != CLOCK_WALL &&
        (weights->clock == CLOCK_CPU ? !activity_is_cpu((int)activity) : !waits))
        return;
    weights->seconds.items[stack] += seconds;
    weights->total_s += seconds;
    weights->outside_s += flags & STACK_FLAG_OUTSIDE ? seconds : 0;
    weights->recovered_s += flags & STACK_FLAG_RECOVERED ? seconds : 0;
}

struct error *weights_start(const struct run *run, struct weights *out)
{
    *out = (struct weights){.run = run};
    for (enum table_id table = TABLE_FRAMES; table <= TABLE_FILES; table++)
        TRY(recording_scan(&run->recording, table, ALL_COLUMNS, profile_add, &out->profile));
    profile_add_marker(&out->profile, UNEXPLAINED);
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

struct error *weights_read(const struct run *run, enum clock clock, bool all_threads,
                           struct weights *out)
{
    double cpu_s;
    TRY(weights_start(run, out));
    out->clock = clock;
    out->all_threads = all_threads;
    TRY(recording_scan(&run->recording, TABLE_STACK_SAMPLES, ALL_COLUMNS, add_stack_sample, out));
    TRY(usage_query_cpu(run, &cpu_s));
    add_remainder(out, cpu_s);
    return NULL;
}

static void add_to_both(void *context, enum table_id table, const union cell *row)
{
    struct weights **both = context;
    add_stack_sample(both[0], table, row);
    add_stack_sample(both[1], table, row);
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
    TRY(recording_scan(&run->recording, TABLE_STACK_SAMPLES, ALL_COLUMNS, add_to_both, both));
    TRY(usage_query_cpu(run, &cpu_s));
    add_remainder(running, cpu_s);
    add_remainder(waiting, cpu_s);
    return NULL;
}

void weights_deinit(struct weights *weights)
{
    profile_deinit(&weights->profile);
    array_free(&weights->seconds);
    array_free(&weights->cpu_by_stack);
    array_free(&weights->spinning_s);
    array_free(&weights->waits);
    map_deinit(&weights->wait_index);
    names_deinit(&weights->pooled_files);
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
        const char *remark = rank->frame->kind == FRAME_MARKER
                                 ? text_after(rank->frame->function, "[no stack")
                                 : NULL;
        if (!remark || !*remark)
            continue;
        remark += strspn(remark, ": ");
        remark += text_after(remark, "for ") ? strlen("for ") : 0;
        AUTO_FREE char *reason = text_slice(remark, strlen(remark) - (*remark != '\0'));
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
