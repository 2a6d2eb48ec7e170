/* Turns the job's lines into spans and the user's own metrics, in bounded memory. */
#pragma once

#include "sampler/info/redact.h"
#include "sampler/options.h"
#include "writer/recorder.h"

struct collector;

/* Checks each --metric, and adds it to the run's description as unknown. */
MUST_CHECK struct error *collector_create(const struct options *options, json_t *description,
                                          struct collector **out);
void collector_attach(struct collector *collector, struct recorder *recorder,
                      const struct secrets *secrets);

/* Returns whether the line was a mark. It may change the line. */
bool collector_take(struct collector *collector, char *line, bool is_output, double time_s);

enum loss {
    LOSS_LONG_LINE,
    LOSS_OUTPUT,
    LOSS_FLOOD,
    LOSS_MALFORMED,
    LOSS_UNMATCHED,
    LOSS_UNENDED,
    LOSS_KINDS
};
void collector_lose(struct collector *collector, enum loss loss);
/* Warns of what was lost. */
void collector_finish(struct collector *collector);
