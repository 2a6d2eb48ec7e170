/* Metrics in words, for a reader who has never used runprof and does not know their names. */
#pragma once

#include "analyze/page/page.h"

/* To start a heading with; allocated. */
char *metric_heading(const char *metric);
/* A value in the metric's unit. */
struct short_text metric_amount(const char *metric, double value);
/* Rewrites what people see of an answer about many runs: its cells, headings and warnings. */
void answer_use_words(struct answer *answer);
/* Adds a question's answer so rewritten, without its warnings; or nothing, if it has none. */
void page_add_in_words(struct page *page, question *ask, const struct request *request);
