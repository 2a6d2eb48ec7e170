/* A run being recorded. Rows go to the journal and to the digest that the summary is made from, so
 * the summary survives a full disk and needs no file. Once the job is launched nothing here fails:
 * the first failure to write is printed once, and ends the journal. */
#pragma once

#include <pthread.h>

#include "writer/journal/append.h"
#include "writer/reduce/summarizer.h"

struct destination {
    bool none;
    const char *file;              /* or NULL, for the store */
    const char *store;             /* or NULL, for the default one */
    const char *journal_directory; /* or NULL, for beside the file */
    bool quiet; /* failures go only into the summary, since another rank prints its own */
};

struct recorder {
    json_t *summary;
    struct summarizer summarizer;
    char *path, *journal_path;     /* NULL when nothing is saved */
    const char *journal_directory; /* while the journal is there */
    bool quiet, in_default_store, writing, failed, summary_changed;
    struct journal journal;
    size_t rows[TABLE_COUNT];
    pthread_mutex_t lock;
};

/* Takes over the summary, which must have its id. Fails only for a file or store that the user
 * named; if the default store cannot be written, a warning says where the recording goes. */
MUST_CHECK struct error *recorder_open(struct recorder *recorder, json_t *summary,
                                       const struct destination *destination,
                                       double idle_below_percent);
/* Rounds the row's measures in place, and returns its number in the table. */
long recorder_add(struct recorder *recorder, enum table_id table, union cell *row);
/* Adds a warning to the summary, unless one with that code is there. */
PRINTF(3) void recorder_warn(struct recorder *recorder, const char *code, const char *format, ...);
/* Sets a member of the summary, taking over the value. */
void recorder_set(struct recorder *recorder, const char *key, json_t *value);
/* Its latest value. Only the rows of the table of values keep it until the run is finished. */
void recorder_set_own_metric(struct recorder *recorder, const char *name, double value);
void recorder_flush(struct recorder *recorder);
/* Moves a journal that is in a directory of its own to beside its file, if it can. */
void recorder_bring_journal_home(struct recorder *recorder);
/* From here on, any other thread that uses the recorder waits forever. */
void recorder_take_over(struct recorder *recorder);
/* Publishes the HDF5 file with the summary as it stands. `path` then names what was kept. */
void recorder_finish(struct recorder *recorder);
/* Removes the journal of a job that never started. */
void recorder_abandon(struct recorder *recorder);
