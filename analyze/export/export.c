#include "analyze/export/export.h"

struct error *export_weights(struct run *run, const struct request *request, struct answer *answer,
                             struct weights *out)
{
    static const char *const keys[] = {"stack", "thread"};
    int clock, by_thread;
    *out = (struct weights){0};
    TRY(request_choice("clock", request->clock, clock_names, CLOCK_KINDS, &clock));
    TRY(request_choice("by", request->by, keys, COUNT_OF(keys), &by_thread));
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

struct short_text export_amount(enum clock clock, double weight)
{
    if (clock == CLOCK_WAKEUPS)
        return short_text_format("%.0f wakeups", weight);
    return short_text_format("%s of %s time", human_seconds(weight).text, clock_names[clock]);
}

void export_json(struct buffer *out, const json_t *value)
{
    AUTO_FREE char *text = json_to_text(value, false);
    buffer_format(out, "%s\n", text);
}
