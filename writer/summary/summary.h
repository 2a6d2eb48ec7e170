/* The summary object: one JSON document that describes a run. docs/format.md lists its members. */
#pragma once

#include "proc/base/buffer.h"
#include "proc/metrics.h"
#include "writer/json.h"
#include "writer/reduce/phases.h"

/* Has every promised member, and every metric as null. */
json_t *summary_create(const char *id, const char *name);
void summary_set_started(json_t *summary, double unix_s);

double summary_metric(const json_t *summary, enum metric metric);
void summary_set_metric(json_t *summary, enum metric metric, double value);
void summary_set_idle(json_t *summary, const struct idle_figures *idle);
/* The run's --idle-below. */
double summary_idle_below_percent(const json_t *summary);
bool summary_complete(const json_t *summary);
/* Whether a CPU quota held it back for long enough to speak of. */
bool summary_was_throttled(const json_t *summary);
/* A number in one of the summary's sections, such as "allocation". */
double summary_number(const json_t *summary, const char *section, const char *key);

PRINTF(3) void summary_warn(json_t *summary, const char *code, const char *format, ...);
bool summary_has_warning(const json_t *summary, const char *code);

/* Appends the command as a shell would need it typed. */
void summary_command(const json_t *summary, struct buffer *out);

enum outcome {
    OUTCOME_UNFINISHED,
    OUTCOME_RECORDED, /* to its end, but with no exit status, as when attached or imported */
    OUTCOME_EXITED,
    OUTCOME_FAILED, /* by the word of an imported file */
    OUTCOME_KILLED,
};

#define OUT_OF_MEMORY "out of memory"

enum outcome summary_outcome(const json_t *summary);
/* "exit 0", "SIGTERM" or "unfinished"; with "(out of memory)" if a process was killed for it. */
struct short_text summary_outcome_word(const json_t *summary);
/* That word in a sentence: "killed by SIGTERM". */
struct short_text outcome_phrase(enum outcome outcome, const char *word);
