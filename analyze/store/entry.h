/* The few facts about a run that listing and history need, without its recording. */
#pragma once

#include <stdint.h>

#include "proc/base/array.h"
#include "proc/metrics.h"
#include "writer/parse/timers.h"
#include "writer/summary/summary.h"

struct own_metric {
    char *name;
    double value;
    bool higher_is_better;
};

typedef ARRAY(struct entry *) entry_list;

struct entry {
    char *path, *id, *name, *host, *commit;
    enum outcome outcome;
    char *outcome_word;
    char *parameters; /* the tags that make it another experiment, as "size=1 workers=2" */
    uint64_t stamp;   /* stands for its file as it is now; 0 for a journal */
    bool anonymous;   /* and so must be what is read from its file */
    double started_s;
    bool complete, failed, has_stacks;
    double metrics[METRIC_COUNT];
    text_array tags; /* each key, and then its value */
    ARRAY(struct own_metric) own_metrics;
    entry_list ranks;  /* in order, if it stands for a whole parallel job */
    timer_list timers; /* sorted by label */
    bool has_timers;   /* since `timers_load` */
};

#define AUTO_ENTRIES AUTO_FREE

enum { ENTRY_TEXTS = 6 };
/* The places of all of its texts but the path. */
void entry_texts(struct entry *entry, char **texts[ENTRY_TEXTS]);
bool entry_is_parameter(const struct entry *entry, const char *key);

struct entry *entry_create(const char *path, const json_t *summary);
/* A copy with no host, directories or arguments. Hosts are told apart by their number. */
struct entry *entry_anonymous(const struct entry *entry, size_t host_number);
void entry_destroy(struct entry *entry);
/* NULL if the run has no such tag. */
const char *entry_tag(const struct entry *entry, const char *key);
/* "name", "host", "commit", "id", "parameters", "tag.KEY" or a tag's key. Empty if the run has
 * none. */
NEVER_NULL const char *entry_field(const struct entry *entry, const char *key);
/* The loaded timer that a metric such as span.OCN stands for, or NULL. */
const struct timer_figures *entry_timer(const struct entry *entry, const char *metric);
/* A built-in metric, one of the user's own, or a loaded timer on its slowest rank. */
double entry_metric(const struct entry *entry, const char *name);
