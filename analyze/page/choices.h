/* What the page's selection can choose: roles, kinds of thread, labels of spans, and ranks. Each
 * list is bounded, and keeps those that took most time. */
#pragma once

#include "analyze/model/threads.h"
#include "analyze/page/page.h"

/* Of a whole page. An owner is a role together with a kind of thread; either may be unknown. */
struct choices {
    json_t *data;
    size_t run_count; /* they share the page's room */
    struct names roles, threads, spans;
    struct map owners; /* their numbers, plus one */
};

/* How one run divides among the choices. */
struct run_choices {
    struct choices *all;
    struct run *run;
    json_t *entry; /* its own, among the ledgers' "runs" */
    struct threads threads;
    ARRAY(long) owner_of_process, owner_of_life;
    ARRAY(window) spans; /* by label, as in `all` */
    window idle;         /* the longest of its idle phases */
};

void choices_init(struct choices *choices, struct page *page, size_t run_count);
void choices_deinit(struct choices *choices);
#define AUTO_CHOICES __attribute__((cleanup(choices_deinit)))

/* Adds a run to the data's "choices" and "ledgers". `rank` is NULL outside a job. Its ledgers must
 * be finished before the next run is added. `out` must be deinitialised, even after a failure. */
MUST_CHECK struct error *choices_add_run(struct choices *choices, struct run *run, const char *rank,
                                         struct run_choices *out);
void run_choices_deinit(struct run_choices *choices);
#define AUTO_RUN_CHOICES __attribute__((cleanup(run_choices_deinit)))

enum { NO_OWNER = 0 };
/* NULL, or a name that is not among the choices, is unknown. */
long choices_owner(struct choices *choices, const char *role, const char *thread);
/* `process` is a row of the table of processes. */
long choices_owner_of_process(const struct run_choices *choices, long process);
long choices_owner_of_sample(const struct run_choices *choices, const struct stack_sample *sample);
