/* Where a run's journal is, and where its recording is to go. Every function here may block on the
 * store, so while the job runs only the flusher calls them. */
#pragma once

#include <stdbool.h>

#include "proc/base/claim.h"
#include "proc/base/error.h"
#include "writer/json.h"

struct destination {
    bool none;
    const char *file;              /* or NULL, for the store */
    const char *store;             /* or NULL, for the default one */
    const char *journal_directory; /* or NULL, for beside the file */
    bool quiet; /* failures go only into the summary, since another rank prints its own */
};

enum journal_place {
    JOURNAL_AT_HOME,   /* beside the recording's path */
    JOURNAL_DISTANT,   /* in --journal-dir */
    JOURNAL_IN_REFUGE, /* in the temporary directory, since its own place failed */
};

struct journal_file {
    int descriptor;
    char *id;
    char *path, *journal_path; /* NULL when nothing is saved */
    char *store;               /* NULL for a file that the user named */
    char *left_behind;         /* the first part of a journal that has taken refuge */
    struct claim claim;        /* on a file that the user named */
    enum journal_place place;
    bool in_default_store;
};

/* Creates an empty journal. Fails only for a file or store that the user named; if the default
 * store cannot be written, a warning says where the recording goes. For a distant journal, the
 * description gets its "destination". */
MUST_CHECK struct error *journal_file_create(struct journal_file *file,
                                             const struct destination *destination,
                                             json_t *description);
/* Whether someone has deleted it. It can still be written, read and moved. */
bool journal_file_was_removed(const struct journal_file *file);

/* Each of these copies the journal, adds the `rest` that could not be written to it, and goes on
 * with the copy. After a failure nothing has changed. */
MUST_CHECK struct error *journal_file_move_home(struct journal_file *file, const void *rest,
                                                size_t length);
MUST_CHECK struct error *journal_file_take_refuge(struct journal_file *file, const void *rest,
                                                  size_t length);

/* Deletes the journal, and any part left behind. */
void journal_file_delete(const struct journal_file *file);
void journal_file_deinit(struct journal_file *file);
