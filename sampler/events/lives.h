/* One account for each process, in which what its agents say meets what the tree reads, so that no
 * program gets two rows and no CPU time is counted twice.
 *
 * A process that the tree never reads is a *passer-by*, whose rows are written here. The tree finds
 * its CPU time among an ancestor's unseen children, so it is taken off there. The tree's totals
 * are left alone. */
#pragma once

#include "sampler/events/router.h"
#include "sampler/processes/tree.h"

struct life {
    pid_t pid;
    uint64_t inner_key;      /* in `by_inner_pid`, or 0 */
    struct life *parent;     /* or the nearest ancestor that is left; NULL if there is none */
    struct process *process; /* NULL for a passer-by */
    bool was_announced, exited, seen_gone, over;
    double used[COUNTER_COUNT];     /* by all of its programs, as last reported */
    double children[COUNTER_COUNT]; /* by those that it has reaped, as last reported */
    long children_unreported;       /* how many it has made and not said that it reaped */
    double explained_s;             /* of a passer-by: its descendants' CPU time that has rows */

    /* Its present program. */
    uint64_t token; /* 0 unless it was announced */
    uint64_t stack_start;
    bool forked, executes;
    double begun_s;   /* on clock_now */
    double loading_s; /* when the tree found it still loading, on the same clock; or 0 */
    double peak_bytes;
    text_array words;

    /* An earlier program, announced when the tree had read its successor. */
    uint64_t overtaken_token; /* or 0 */
    long overtaken_row;
    /* The program before this one, if the tree read it and it has not been announced. */
    bool follows_unannounced;
    uint64_t unannounced_stack_start;
    long unannounced_row;

    /* Only of a passer-by. A fork gets its row at its end, and only if it is worth one. */
    long row, previous_row;
    double base[COUNTER_COUNT]; /* what earlier programs' rows have */
};

struct lives {
    struct tree *tree;
    ARRAY(struct life *) all; /* parents first */
    struct map by_pid, by_inner_pid;
    struct map just_gone; /* processes by pid, during `lives_settle` */
    bool needs_sweep;
};

/* Becomes the tree's witness. */
void lives_init(struct lives *lives, struct tree *tree);
/* NULL if there is none. */
struct life *lives_find(const struct lives *lives, pid_t pid);
/* The child that a parent in a container knows by that pid, or NULL. */
struct life *lives_find_inner(const struct lives *lives, pid_t parent_pid, pid_t inner_pid);
/* Opens an account. One for an earlier process with the same pid is closed. */
struct life *lives_add(struct lives *lives, pid_t pid, pid_t parent_pid);
void lives_set_inner_pid(struct lives *lives, struct life *life, pid_t parent_pid, pid_t inner_pid);
/* Writes the row of a passer-by's present program, unless it has one. */
void lives_write_row(struct lives *lives, struct life *life);
/* Writes the sample of a passer-by's present program. */
void lives_end_program(struct lives *lives, struct life *life, enum fate fate);
/* Writes the sample of its overtaken program, if it has one, and takes that off the present one's.
 * `used` is what the process had used by that exec, with the program's peak; or NULL. */
void lives_end_overtaken(struct lives *lives, struct life *life, const double used[SERIES_COUNT]);
/* Takes what a process has used in all. Unknown values change nothing. */
void lives_take_usage(struct lives *lives, struct life *life, const double used[COUNTER_COUNT]);
/* After a drain: closes the accounts of passers-by that have gone, or at the `last` of all. */
void lives_sweep(struct lives *lives, bool last);
/* Between a scan and its rows: takes the last words of the processes that it found gone. */
void lives_settle(struct lives *lives, struct router *router);

/* The row of its present program, or for a fork with none, of what it is a fork of. */
long life_row(const struct life *life);
/* Whether a program with these marks may be its present one. A stack start of 0 is unknown. */
bool life_may_run(const struct life *life, bool forked, uint64_t stack_start);
