/* Which metrics a command is about. A span's label may hold any character, commas too, so a list of
 * names is read against the names that there are. */
#pragma once

#include "analyze/request.h"
#include "analyze/store/entry.h"

/* A timer that takes this share of its run is worth attention even if nobody named it. */
#define LEADING_TIMER_SHARE 0.05
#define GPU_METRICS "peak_gpu_memory_bytes gpu_utilization gpu_energy_j"

/* Appends those of --metric; without it, time, CPU, memory, the GPUs' and the users' own, as far as
 * any run has them, or else the leading timers. `others`, unless NULL, may be named too. */
MUST_CHECK struct error *metric_names_choose(const entry_list *runs, const struct request *request,
                                             const struct names *others, text_array *out);
/* Loads what the runs need to have a value for the metric. Those that are chosen have had that. */
MUST_CHECK struct error *metric_names_load(const entry_list *runs, const char *metric);
/* Whether it is one of those, or built in. */
bool metric_names_include(const struct names *known, const char *name);
/* Adds time, CPU, memory, the GPUs' and the users' own, as far as any run has them. */
void metric_names_add_usual(const entry_list *runs, struct names *out);
/* Whether an item of any of the lists may be a timer. */
bool metric_names_have_timer(const text_array *lists);
/* Adds the loaded timers that take at least `share` of a run, longest first. */
void metric_names_add_timers(const entry_list *runs, double share, struct names *out);
/* Appends the items of a list. With `have_values`, each may end in =VALUE. */
void metric_names_split(const char *list, bool have_values, const struct names *known,
                        text_array *out);
/* Appends the known timers that a pattern such as span.CPL:* stands for; else the name itself. */
void metric_names_expand(const char *name, const struct names *known, text_array *out);
MUST_CHECK struct error *metric_names_unknown(const char *option, const char *name);
