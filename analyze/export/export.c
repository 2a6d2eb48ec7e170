#include "analyze/export/export.h"

struct error *export_weights(const struct run *run, const struct request *request,
                             struct answer *answer, struct weights *out)
{
    int clock;
    *out = (struct weights){0};
    TRY(request_choice("clock", request->clock, clock_names, CLOCK_KINDS, &clock));
    if (!run_has_stacks(run))
        return error_format("this run has no stacks; record it with: runprof --stacks COMMAND");
    TRY(weights_read(run, clock, request->all_threads, out));
    weights_warn_of_folds(out, answer);
    return NULL;
}

void export_json(struct buffer *out, const json_t *value)
{
    AUTO_FREE char *text = json_to_text(value, false);
    buffer_format(out, "%s\n", text);
}
