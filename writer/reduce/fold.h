/* Folds the stack samples of a long run, so that its file stays small and quick to read.
 *
 * Samples of one thread in one stack become one row, which runs from the first of them to the last.
 * So every total stays as it was, and only the moment is less exact. No row reaches across the edge
 * of a phase or a span. Stretches are as short as the allowance of rows permits, and a stack with
 * much time gets shorter ones. */
#pragma once

#include "proc/base/map.h"
#include "writer/reduce/phases.h"
#include "writer/stack_sample.h"

/* A run with more stack samples is folded, to about this many and half as many again. */
#define FOLD_ROW_ALLOWANCE 2e6

#define FOLD_SURVEY_TABLES \
    (TABLE_BIT(TABLE_TREE) | TABLE_BIT(TABLE_SPANS) | TABLE_BIT(TABLE_STACK_SAMPLES))

struct fold {
    double row_allowance;
    struct phases phases;
    number_array edges;
    bool has_too_many_edges;
    double total_s, end_s;

    struct row_sink out;
    ARRAY(struct stack_sample) held;
    struct map index; /* to a position in `held`, plus one */
    double held_since_s;
};

void fold_init(struct fold *fold, double row_allowance, double idle_below_percent);
/* The first pass: a row_visitor for FOLD_SURVEY_TABLES. */
void fold_survey(void *fold, enum table_id table, const union cell *row);
/* Ends the survey. False if the run has so many spans that it must stay as it is. */
bool fold_start(struct fold *fold, struct row_sink out);
/* The second pass: a row_visitor for every table. */
void fold_add(void *fold, enum table_id table, const union cell *row);
/* Passes on the rows that it still holds. */
void fold_finish(struct fold *fold);
void fold_deinit(struct fold *fold);
