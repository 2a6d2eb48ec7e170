/* What the rules of diagnosis may know about a run. It is gathered once, so that a rule reads no
 * table and cannot fail. */
#pragma once

#include "analyze/model/budget.h"
#include "analyze/model/computing.h"
#include "analyze/model/crowding.h"
#include "analyze/model/file_costs.h"
#include "analyze/model/gpu_idle.h"
#include "analyze/model/growers.h"
#include "analyze/model/leak.h"
#include "analyze/model/polling.h"
#include "analyze/model/rank_balance.h"
#include "analyze/model/sleepers.h"
#include "writer/summary/allotment.h"

/* Less time than this is not worth a finding. */
#define FINDING_SHORTEST_S 0.2

/* A run that is idle for more of its time than this is looked at for what wakes it. */
#define IDLE_PERCENT 30

struct facts {
    const struct run *run;
    double wall_s;
    double metrics[METRIC_COUNT]; /* the summary's */
    double usable_cores;          /* by affinity and cgroup */
    struct allotment allotment;
    double machine_cpu_s; /* of everything on the machine while the job ran */
    struct leak leak;     /* zeroed unless its memory keeps growing */
    double held_bytes;    /* its peak without mapped files; unknown unless it nears the limit */
    struct crowding crowding;
    struct budget budget;
    struct gpu_idle gpu_idle;
    struct budget without_gpu_work; /* shares all but its parts with `budget` */
    struct rank_balance ranks;      /* set by a question about the whole job */

    bool has_stacks;               /* without them, the rest is zeroed */
    struct sleepers idle_sleepers; /* empty unless it is idle for over IDLE_PERCENT */
    struct weights running, waiting;
    struct file_costs files;
    struct polling polling;
    struct computing computing;
    struct holdings holdings; /* these two are empty without --heap */
    struct growers growers;   /* by line */
};

/* `out` must be deinitialised, even after a failure. */
MUST_CHECK struct error *facts_gather(struct run *run, struct facts *out);
/* The same, with the budget's cells. */
MUST_CHECK struct error *facts_gather_by_step(struct run *run, struct facts *out);
void facts_deinit(struct facts *facts);
/* Wall time as a share of the run. */
struct short_text facts_share(const struct facts *facts, double seconds);
/* "12% of the run", for wall time of computing in a run with stacks. */
struct short_text facts_computing_share(const struct facts *facts, double seconds);
/* Whether it is worth a finding, and that much of the run without its waiting for a core. */
bool facts_is_notable(const struct facts *facts, double seconds, double percent);
#define AUTO_FACTS __attribute__((cleanup(facts_deinit)))
