/* A run being recorded. Sources make rows, and the recorder gives each to the summarizer and to the
 * queue for the journal. So the summary survives a full disk and needs no file. Any thread may add
 * rows, and once the flusher is started none of them waits for the disk. After the launch nothing
 * here fails. */
#pragma once

#include <pthread.h>

#include "writer/reduce/summarizer.h"
#include "writer/saving/row_queue.h"

struct recorder {
    pthread_mutex_t lock;
    struct summarizer summarizer;
    struct flusher flusher;
    struct row_queue queue;
    bool has_journal;
    size_t rows[TABLE_COUNT];
    struct names warnings; /* "CODE SUBJECT" */
    bool lacks_last_tree_row;
    double flushed_at_s;
    struct checkpoint {
        size_t journal_bytes, warnings;
        double time_s, peak_bytes;
    } checkpoint;

    /* From `recorder_close` on. */
    json_t *summary;
    /* What was kept, or NULL; until `recorder_collect`, where it is meant to go. */
    char *path;
    bool is_as_asked, in_default_store;
};

/* Keeps a reference to the description, which must have its id and must not change afterwards.
 * Fails as `journal_file_create` does. */
MUST_CHECK struct error *recorder_open(struct recorder *recorder, json_t *description,
                                       const struct destination *destination);
/* Call it after the last fork. `on_saved` is called on the flusher's thread. */
void recorder_start_flusher(struct recorder *recorder, void (*on_saved)(void));

/* Rounds the row's measures in place, and returns its number in the table. */
long recorder_add(struct recorder *recorder, enum table_id table, union cell *row);
/* Adds a row only if the value is new. */
void recorder_fact(struct recorder *recorder, enum fact fact, double value);
/* Adds a warning, unless there is one with that code. */
PRINTF(3) void recorder_warn(struct recorder *recorder, const char *code, const char *format, ...);
/* The same for each subject, such as a program or a library. Past a few, one line says that there
 * are more. */
PRINTF(4)
void recorder_warn_about(struct recorder *recorder, const char *code, const char *subject,
                         const char *format, ...);
/* The highest that a gauge has been so far. */
double recorder_peak(struct recorder *recorder, enum metric gauge);
/* Whether the user asked for a metric of that name, or the job reported one. */
bool recorder_has_own_metric(struct recorder *recorder, const char *name);

/* Sends the rows so far on their way to the journal. */
void recorder_flush(struct recorder *recorder);
/* The same, for rows that change what a list of runs would say of this one if it were killed. */
void recorder_flush_with_checkpoint(struct recorder *recorder);
/* The same, if waiting `until_next_s` for the next chance would risk more than a kill may lose. */
void recorder_flush_if_due(struct recorder *recorder, double until_next_s);
/* Has a journal that is in a directory of its own moved to beside its file. */
void recorder_bring_journal_home(struct recorder *recorder);

/* For a handler of faults: whether the calling thread was inside the recorder. */
bool recorder_is_held(struct recorder *recorder);
/* From here on, any other thread that uses the recorder waits forever. */
void recorder_take_over(struct recorder *recorder);
/* Makes the summary, and has the recording saved. No rows may follow. */
void recorder_close(struct recorder *recorder);
bool recorder_is_saving(const struct recorder *recorder);
/* Changes while the saving gets on. */
unsigned recorder_progress(const struct recorder *recorder);
/* Takes the results of the saving. If that is not over it returns false, with a warning, and gives
 * what the journal may still lack. */
bool recorder_collect(struct recorder *recorder, struct journal_rest *rest);
/* For a job that never started: makes the summary, and removes the journal. */
void recorder_abandon(struct recorder *recorder);
/* Not while it is saving. */
void recorder_deinit(struct recorder *recorder);
