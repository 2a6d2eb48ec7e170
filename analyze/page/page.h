/* One self-contained page: HTML made here, and data from which its script draws the rest. */
#pragma once

#include "analyze/commands.h"
#include "analyze/run/flame.h"

struct page {
    char *title;
    struct buffer body;
    json_t *data;
};

/* html.c */
void page_open_section(struct page *page, const char *id, const char *heading);
void page_close_section(struct page *page);
/* A section with a question's answer. False, with nothing added, if that has none. */
bool page_add_answer(struct page *page, const char *id, const char *heading, question *ask,
                     const struct request *request);

/* one.c, many.c, job.c */
MUST_CHECK struct error *page_of_run(struct page *page, const struct request *request);
MUST_CHECK struct error *page_of_many(struct page *page, const struct request *request);
MUST_CHECK struct error *page_of_comparison(struct page *page, const struct request *request);

MUST_CHECK struct error *page_of_job(struct page *page, const struct request *request,
                                     const struct entry *job);

/* time_data.c: sets the data's "time". */
MUST_CHECK struct error *page_add_time(struct page *page, struct run *run);
/* stack_data.c: each sets the data's "stacks". */
MUST_CHECK struct error *page_add_stacks(struct page *page, const struct run *run);
/* With no times: running and waiting, or if `differential`, the baseline and the current. */
void page_add_pooled(struct page *page, const struct weights *first, const struct weights *second,
                     bool differential);
