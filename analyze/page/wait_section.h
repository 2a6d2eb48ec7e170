/* The page's section on waiting: by reason, by line of code and by file. */
#pragma once

#include "analyze/page/live_table.h"

struct wait_section {
    bool exists;
    struct live_table reasons, places, files;
};

/* Nothing is added if there was no wait. `waiting` is one run's, or a job's pool. */
void wait_section_add(struct page *page, const struct weights *waiting, struct wait_section *out);
/* Fills the ledgers with one run's own waits. */
MUST_CHECK struct error *wait_section_add_run(const struct wait_section *section,
                                              const struct run_choices *choices,
                                              const struct weights *waiting);
void wait_section_deinit(struct wait_section *section);
#define AUTO_WAIT_SECTION __attribute__((cleanup(wait_section_deinit)))
