/* The rules of diagnosis. A rule is a function of the facts, in the file of its topic, and has a
 * row in the table in findings.c. */
#pragma once

#include "analyze/findings/facts.h"

/* Less time than this is not worth a finding. */
#define FINDING_SHORTEST_S 0.5

struct finding {
    double weight;        /* roughly the share of the run's cost that is at stake */
    const char *question; /* the command that shows more, without its run */
    char *message;        /* allocated; NULL if the rule found nothing */
};
#define NO_FINDING ((struct finding){0})

typedef struct finding rule(const struct facts *facts);

/* cores.c */
rule find_contention, find_unused_cores;
/* memory.c */
rule find_growing_memory;
/* waiting.c */
rule find_idle_polling, find_busy_waiting, find_file_wait;
