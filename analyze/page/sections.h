/* The sections of a run's page that hold a command's tables, and follow the selection. Each adds
 * nothing if the run has nothing to put there. */
#pragma once

#include "analyze/findings/facts.h"
#include "analyze/page/choices.h"

/* What they share. It points into itself, so it must not be moved. */
struct run_page {
    struct page *page;
    const struct request *request; /* for this run, whole */
    const struct facts *facts;
    const struct run_choices *choices;

    struct choices all_choices;
    struct run_choices own_choices;
};

/* Sets the data's "choices". `out` must be deinitialised, even after a failure. */
MUST_CHECK struct error *run_page_start(struct page *page, const struct request *request,
                                        struct run *run, const struct facts *facts,
                                        struct run_page *out);
void run_page_deinit(struct run_page *on);
#define AUTO_RUN_PAGE __attribute__((cleanup(run_page_deinit)))

MUST_CHECK struct error *page_add_waits(const struct run_page *on);
MUST_CHECK struct error *page_add_files(const struct run_page *on);
MUST_CHECK struct error *page_add_holders(const struct run_page *on);
MUST_CHECK struct error *page_add_imports(const struct run_page *on);
MUST_CHECK struct error *page_add_wakeups(const struct run_page *on);

/* These sections are among the run's answers. Each call sets "live" in the data's "following" for
 * its section, if that is there, and adds the ledgers by which it follows a window and a span. */
MUST_CHECK struct error *page_add_role_ledgers(const struct run_page *on);
MUST_CHECK struct error *page_add_thread_ledgers(const struct run_page *on);
MUST_CHECK struct error *page_add_span_ledgers(const struct run_page *on);
/* That section's entry, or NULL. */
json_t *run_page_following(const struct run_page *on, const char *id);
