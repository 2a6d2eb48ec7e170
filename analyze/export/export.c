#include "analyze/export/export.h"

#include "analyze/model/holdings.h"

static struct error *read_bytes(struct run *run, struct weights *out)
{
    AUTO_HOLDINGS struct holdings holdings;
    TRY(holdings_read(run, &holdings));
    if (!holdings.exist)
        return error_format("this run does not say which code holds the memory; record it with: "
                            "runprof --heap COMMAND");
    *out = (struct weights){.run = run, .in_bytes = true, .profile = holdings.profile};
    holdings.profile = (struct profile){0};
    array_each (held, &holdings.by_stack) {
        double bytes = fmax(0, held->resident_bytes);
        *array_push(&out->seconds) = bytes;
        out->total_s += bytes;
    }
    return NULL;
}

struct error *export_weights(struct run *run, const struct request *request, struct answer *answer,
                             struct weights *out)
{
    static const char *const keys[] = {"stack", "thread"};
    int clock, by_thread;
    *out = (struct weights){0};
    TRY(request_choice("clock", request->clock, clock_names, CLOCK_KINDS, &clock));
    TRY(request_choice("by", request->by, keys, COUNT_OF(keys), &by_thread));
    if (request->heap)
        return read_bytes(run, out);
    if (!run_has_stacks(run))
        return error_format("this run has no stacks; record it with: runprof --stacks COMMAND");
    TRY(weights_read(run, clock, request->all_threads, out));
    weights_warn_of_folds(out, answer);
    if (by_thread) {
        AUTO_THREAD_SHARES struct thread_shares shares;
        TRY(thread_shares_read(run, out, &shares));
        thread_shares_split(&shares, out);
    }
    return NULL;
}

enum unit export_unit(const struct weights *weights)
{
    if (weights->in_bytes)
        return UNIT_BYTES;
    return weights->clock == CLOCK_WAKEUPS ? UNIT_COUNT : UNIT_SECONDS;
}

struct short_text export_amount(const struct weights *weights)
{
    if (weights->in_bytes)
        return short_text_format("%s held at the peak", human_bytes(weights->total_s).text);
    if (weights->clock == CLOCK_WAKEUPS)
        return short_text_format("%.0f wakeups", weights->total_s);
    return short_text_format("%s of %s time", human_seconds(weights->total_s).text,
                             clock_names[weights->clock]);
}

void export_json(struct buffer *out, const json_t *value)
{
    AUTO_FREE char *text = json_to_text(value, false);
    buffer_format(out, "%s\n", text);
}
