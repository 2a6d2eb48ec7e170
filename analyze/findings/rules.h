/* The rules of diagnosis. A rule is a function of the facts and its description for the manual. It
 * stands in the file of its topic, and has a row in the table in rules.c. */
#pragma once

#include "analyze/findings/facts.h"

/* A threshold's value as text, so that a rule's description cannot differ from its code. */
#define TEXT_OF(threshold) TEXT_OF_TOKEN(threshold)
#define TEXT_OF_TOKEN(token) #token

struct finding {
    /* One or two sentences with the cause, the place and the figures. Allocated; NULL if the rule
     * found nothing. */
    char *evidence;
    char *advice;              /* what to try: one sentence, without its full stop. Allocated */
    const char *question;      /* the command that shows more, without its run */
    const struct frame *frame; /* the code that the evidence names, or NULL */
    double at_stake_s;   /* the most wall time that a fix could save; NAN if the cost is not time */
    double weight;       /* if the cost is not time: the share of the run that it ranks with */
    bool precedes_plain; /* it slows all of the code, and so says more than a hot spot does */
    bool explains_none;  /* no other finding gives way to it, whatever their rules say */
};
#define NO_FINDING ((struct finding){0})

struct rule {
    const char *code;
    struct finding (*find)(const struct facts *facts);
    const char *when; /* the rule and its thresholds, in the manual's words */
    /* The codes of more specific findings, separated by spaces, or NULL. It gives way to those of
     * them that hold, if together they explain half of what it has at stake. */
    const char *yields_to;
    /* It names no cause. A quarter is then enough for it to give way, and it follows the findings
     * whose cost is not time. */
    bool is_plain;
};

/* Of two findings that cost the same, the earlier row comes first. It ends with NULL. */
extern const struct rule *const rule_table[];

/* busy_waiting.c */
extern const struct rule rule_busy_waiting;
/* cores.c */
extern const struct rule rule_contended, rule_throttled, rule_unused_cores;
/* gpus.c */
extern const struct rule rule_idle_gpu;
/* idle.c */
extern const struct rule rule_idle_polling;
/* locks.c */
extern const struct rule rule_gil, rule_lock;
/* parallel.c */
extern const struct rule rule_serial_section, rule_imbalance;
/* waiting.c */
extern const struct rule rule_sleeping, rule_network_wait;
/* hot_spot.c */
extern const struct rule rule_hot_spot;
/* imports.c */
extern const struct rule rule_imports;
/* kernel.c */
extern const struct rule rule_page_faults, rule_short_processes;
/* runtime.c */
extern const struct rule rule_garbage_collection, rule_exceptions;
/* memory.c */
extern const struct rule rule_growing_memory, rule_swapping, rule_near_memory_limit;
/* files.c */
extern const struct rule rule_file_wait, rule_small_io, rule_file_metadata, rule_file_sync,
    rule_repeated_reads;
