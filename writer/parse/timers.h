/* The files in which a model reports its own timers, for `runprof --timers` and for `import`. */
#pragma once

#include "proc/base/array.h"
#include "proc/base/error.h"
#include "writer/json.h"

/* A label's total seconds on each of the ranks that have it. What a file does not say is NAN. */
struct timer {
    char *label;
    struct timer_figures {
        double count; /* of calls, on all ranks together */
        double ranks, min_s, min_rank, mean_s, max_s, max_rank;
    } figures;
};
typedef ARRAY(struct timer) timer_list;

/* Appends one with a copy of the label, and no figure known. */
struct timer_figures *timer_list_add(timer_list *timers, const char *label);
void timer_list_free(timer_list *timers);
#define AUTO_TIMERS __attribute__((cleanup(timer_list_free)))
/* As an item of a summary's "timers", and back. */
json_t *timer_to_json(const char *label, const struct timer_figures *figures);
void timer_list_add_json(timer_list *timers, const json_t *item);

enum { TIMER_LIMIT = 20000 };
/* The metric that a timing profile gives. More is better. */
#define THROUGHPUT "throughput"

struct timer_file {
    timer_list timers;
    size_t unstopped; /* timers left out since they were still running */
    /* Only a timing profile has these. The texts may be NULL. */
    char *case_name, *machine, *date;
    double throughput; /* simulated years a day */
};
void timer_file_deinit(struct timer_file *file);
#define AUTO_TIMER_FILE __attribute__((cleanup(timer_file_deinit)))

/* Cuts the next line off the text, less any empty cells that a spreadsheet added. NULL at the end.
 */
char *timer_file_next_line(char **text);

/* A parser changes the text, and its errors start with their line. `out` must be deinitialised,
 * even after a failure. */

/* What CIME writes for E3SM and CESM, as timing/e3sm_timing.CASE.LID. */
bool timing_profile_recognise(const char *text);
MUST_CHECK struct error *timing_profile_parse(char *text, struct timer_file *out);
/* GPTL's table of all ranks: timing/e3sm_timing_stats.LID, or timing.summary. */
bool gptl_recognise(const char *text);
MUST_CHECK struct error *gptl_parse(char *text, struct timer_file *out);
