/* The program that a process runs. Each gets its own row in the table of processes, so that what
 * was used before an exec stays with the program that used it. */
#pragma once

#include "sampler/processes/tree_state.h"

/* Whether `stat` shows that the process has called exec since it was last read. */
bool program_replaced(const struct process *process, const struct process_stat *stat);
/* Whether `stat` shows the moment in an exec between one program and the next. */
bool program_is_leaving(const struct process *process, const struct process_stat *stat);
/* Starts a row for the process's program if it is new, or has retitled itself. In mid-exec it waits
 * for the next scan. */
void program_follow(struct tree *tree, struct process *process);
/* Starts a row from what little is known, if the process has none. */
void program_ensure(struct tree *tree, struct process *process);
/* Writes the process's sample row from `values`. */
void program_write_sample(struct tree *tree, struct process *process, enum fate fate);
/* Closes the program's books, with a last row in which it holds nothing. */
void program_end(struct tree *tree, struct process *process, enum fate fate);
/* The row that has taken over from `row`, if the program has retitled itself; otherwise `row`. */
long program_current_row(const struct process *process, long row);
/* Sets `values`' counters to what this program has used. */
void program_counters(const struct process *process, double values[SERIES_COUNT]);

struct identity {
    pid_t pid;
    long parent_row, previous_row;
    double start_s;
    bool forked;
    const char *name;
    const char *role; /* NULL if the words give it */
};

/* Records a program that was gone before it could be read, and returns its row. */
long program_write_passer_by(struct tree *tree, struct identity *identity, const text_array *words);
/* Writes such a program's only sample. */
void program_end_passer_by(struct tree *tree, long number, const double values[SERIES_COUNT],
                           enum fate fate);
/* Starts a row for a program that the process is known to have gone on to, though no reading has
 * shown the change. `was_read` says that the last reading was of that program. */
void program_announce(struct tree *tree, struct process *process, text_array *words, bool was_read,
                      const double used_before[COUNTER_COUNT]);
/* Whether two figures for where the stack starts may be of one program. Either may be 0. */
bool program_stacks_may_agree(uint64_t start, uint64_t other_start);
