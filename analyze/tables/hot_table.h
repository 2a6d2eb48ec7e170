/* The table of hot functions, lines or modules, which several commands show. */
#pragma once

#include "analyze/model/call_tree.h"

/* Adds it under the document's `key`, with at most `most` rows, or all for 0. */
struct section *hot_table_add(struct answer *answer, const char *key, const char *heading,
                              const struct weights *weights, const struct ranking_rules *rules,
                              size_t most);
/* Sets "function", "module" and "language". */
void hot_set_frame(json_t *row, const struct frame *frame);
/* For a row that stands for the frame's whole module. */
void hot_name_by_module(json_t *row, const struct frame *frame);
/* Sets NAME_s and NAME_percent. */
void hot_set_time(json_t *row, const char *name, double seconds, double whole_s);
/* Sets the same for a stack's innermost frame, and "stack" to its functions, outermost first. */
void hot_set_stack(json_t *row, const struct weights *weights, long stack, bool with_interpreter);
/* Adds one stack to `lines`, innermost frame first, in at most `depth` lines. */
void hot_draw_stack(const struct weights *weights, const struct merged_stack *merged,
                    bool with_interpreter, size_t depth, json_t *lines);
/* The frame's module, or its file and line; allocated. */
char *hot_place(const struct frame *frame, bool with_line);
