#include "writer/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "proc/base/escape.h"
#include "proc/base/file.h"
#include "proc/base/private.h"
#include "proc/base/text.h"
#include "writer/journal/format.h"
#include "writer/recording.h"
#include "writer/store.h"

enum { FLUSH_AT_BYTES = 256 << 10 };

/* The summary says where the file is to go, for `recover`. */
static struct error *name_distant_journal(struct recorder *recorder, const char *path, char **out)
{
    AUTO_FREE char *directory = file_directory(path), *whole = realpath(directory, NULL);
    if (!whole || access(whole, W_OK) != 0)
        return error_errno("cannot write %s", path);
    TRY(file_make_directories(recorder->journal_directory));
    AUTO_FREE char *destination = text_format("%s/%s", whole, text_basename(path));
    json_set_text(recorder->summary, "destination", destination);
    *out = text_format("%s/%s.h5" JOURNAL_SUFFIX, recorder->journal_directory,
                       json_text_at(recorder->summary, "id"));
    return NULL;
}

static struct error *start_journal(struct recorder *recorder, const char *path)
{
    AUTO_FREE char *journal_path = NULL;
    if (recorder->journal_directory)
        TRY(name_distant_journal(recorder, path, &journal_path));
    else
        journal_path = text_format("%s" JOURNAL_SUFFIX, path);
    struct error *error = journal_create(&recorder->journal, journal_path);
    if (error && error->code == EEXIST) {
        /* Another run's, live or killed: it is not ours to remove. */
        free(error);
        free(journal_path);
        journal_path = text_format("%s.%.*s" JOURNAL_SUFFIX, path, SHORT_ID_LENGTH,
                                   json_text_at(recorder->summary, "id"));
        error = journal_create(&recorder->journal, journal_path);
    }
    if (error) {
        errno = error->code;
        free(error);
        return error_errno("cannot write %s", recorder->journal_directory ? journal_path : path);
    }
    recorder->path = text_copy(path);
    recorder->journal_path = text_copy(journal_path);
    recorder->writing = recorder->summary_changed = true;
    return NULL;
}

static struct error *start_in_store(struct recorder *recorder, const char *directory)
{
    if (!directory)
        return error_format("there is no store, since HOME is not set");
    TRY(file_make_directories(directory));
    AUTO_FREE char *path = store_path(directory, json_text_at(recorder->summary, "id"));
    return start_journal(recorder, path);
}

static void start_in_default_store(struct recorder *recorder)
{
    AUTO_FREE char *directory = store_directory(NULL), *fallback = NULL;
    AUTO_ERROR struct error *error = start_in_store(recorder, directory);
    recorder->in_default_store = !error;
    if (!error)
        return;
    recorder->journal_directory = NULL;
    AUTO_ERROR struct error *second = private_temporary(&fallback);
    if (!second)
        second = start_in_store(recorder, fallback);
    if (recorder->quiet)
        return;
    if (second)
        error_report(error_format("warning: %s; nothing is recorded", error->message));
    else
        error_report(error_format("warning: %s; recording to %s", error->message, recorder->path));
}

struct error *recorder_open(struct recorder *recorder, json_t *summary,
                            const struct destination *destination, double idle_below_percent)
{
    *recorder = (struct recorder){.summary = summary,
                                  .journal_directory = destination->journal_directory,
                                  .quiet = destination->quiet,
                                  .lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};
    summarizer_init(&recorder->summarizer, idle_below_percent);
    if (destination->none)
        return NULL;
    if (destination->file) {
        TRY(store_check_replaceable(destination->file));
        /* Write through a link, rather than replace it. */
        AUTO_FREE char *target = realpath(destination->file, NULL);
        return start_journal(recorder, target ? target : destination->file);
    }
    if (destination->store)
        return start_in_store(recorder, destination->store);
    start_in_default_store(recorder);
    return NULL;
}

static void note_failure(struct recorder *recorder, struct error *error, const char *consequence)
{
    if (!recorder->failed)
        summary_warn(recorder->summary, "recording-failed", "%s; %s", error->message, consequence);
    if (!recorder->failed && !recorder->quiet)
        error_report(error_format("warning: %s; %s", error->message, consequence));
    recorder->failed = true;
    recorder->writing = false;
    free(error);
}

void recorder_flush(struct recorder *recorder)
{
    pthread_mutex_lock(&recorder->lock);
    if (recorder->writing && recorder->summary_changed) {
        AUTO_FREE char *json = json_to_text(recorder->summary, false);
        journal_add_summary(&recorder->journal, json);
        recorder->summary_changed = false;
    }
    struct error *error = recorder->writing ? journal_flush(&recorder->journal) : NULL;
    if (error)
        note_failure(recorder, error, "earlier samples are kept, and the job goes on");
    pthread_mutex_unlock(&recorder->lock);
}

/* Readers need valid UTF-8, and a bounded length. */
static const char *clean_text(struct buffer *clean, const char *text)
{
    escape_utf8(clean, text);
    if (clean->length > TEXT_CELL_LIMIT) {
        size_t length = TEXT_CELL_LIMIT - strlen("…");
        while ((clean->data[length] & 0xc0) == 0x80)
            length--;
        buffer_truncate(clean, length);
        buffer_add_text(clean, "…");
    }
    return buffer_text(clean);
}

long recorder_add(struct recorder *recorder, enum table_id table, union cell *row)
{
    union cell stored[COLUMN_LIMIT];
    struct buffer texts[COLUMN_LIMIT];
    size_t width = schema_width(table), text_count = 0;
    for (size_t i = 0; i < width; i++) {
        struct column column = schema_column(table, i);
        if (column.type == COLUMN_MEASURE) {
            double steps = column.unit == UNIT_SECONDS ? FINE_STEPS : 1;
            row[i].number = rint(row[i].number * steps) / steps;
        }
        stored[i] = row[i];
        if (column.type == COLUMN_TEXT) {
            texts[text_count] = (struct buffer){0};
            stored[i].text = clean_text(&texts[text_count++], row[i].text);
        }
    }
    pthread_mutex_lock(&recorder->lock);
    summarizer_add(&recorder->summarizer, table, stored);
    if (recorder->writing)
        journal_add_row(&recorder->journal, table, stored);
    if (recorder->writing && recorder->journal.pending.length > FLUSH_AT_BYTES)
        recorder_flush(recorder);
    long number = (long)recorder->rows[table]++;
    pthread_mutex_unlock(&recorder->lock);
    while (text_count)
        buffer_deinit(&texts[--text_count]);
    return number;
}

void recorder_warn(struct recorder *recorder, const char *code, const char *format, ...)
{
    pthread_mutex_lock(&recorder->lock);
    if (!summary_has_warning(recorder->summary, code)) {
        AUTO_BUFFER struct buffer message = {0};
        va_list arguments;
        va_start(arguments, format);
        buffer_vformat(&message, format, arguments);
        va_end(arguments);
        summary_warn(recorder->summary, code, "%s", buffer_text(&message));
        recorder->summary_changed = true;
    }
    pthread_mutex_unlock(&recorder->lock);
}

void recorder_set(struct recorder *recorder, const char *key, json_t *value)
{
    pthread_mutex_lock(&recorder->lock);
    json_object_set_new(recorder->summary, key, value);
    recorder->summary_changed = true;
    pthread_mutex_unlock(&recorder->lock);
}

void recorder_set_own_metric(struct recorder *recorder, const char *name, double value)
{
    pthread_mutex_lock(&recorder->lock);
    json_set_number(json_section(recorder->summary, "metrics"), name, value);
    pthread_mutex_unlock(&recorder->lock);
}

void recorder_bring_journal_home(struct recorder *recorder)
{
    pthread_mutex_lock(&recorder->lock);
    AUTO_FREE char *home = recorder->journal_directory && recorder->writing
                               ? text_format("%s" JOURNAL_SUFFIX, recorder->path)
                               : NULL;
    AUTO_CLOSE int copy = home ? open(home, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
    ssize_t count = -1;
    for (off_t done = 0;
         copy >= 0 && (count = sendfile(copy, recorder->journal.descriptor, &done, 1 << 30)) > 0;) {
    }
    if (count == 0 && dup3(copy, recorder->journal.descriptor, O_CLOEXEC) >= 0) {
        unlink(recorder->journal_path);
        text_replace(&recorder->journal_path, home);
    } else if (copy >= 0) {
        unlink(home);
    }
    recorder->journal_directory = NULL;
    pthread_mutex_unlock(&recorder->lock);
}

void recorder_take_over(struct recorder *recorder)
{
    pthread_mutex_lock(&recorder->lock);
}

static void forget_paths(struct recorder *recorder)
{
    free(recorder->path);
    free(recorder->journal_path);
    recorder->path = recorder->journal_path = NULL;
}

/* Keeps the journal in place of the HDF5 file, if any of it reads. */
static void keep_journal(struct recorder *recorder)
{
    AUTO_RECORDING struct recording kept;
    AUTO_ERROR struct error *error = recording_open(recorder->journal_path, &kept);
    if (error)
        recorder_abandon(recorder);
    else
        text_replace(&recorder->path, recorder->journal_path);
}

void recorder_finish(struct recorder *recorder)
{
    if (!recorder->path)
        return;
    recorder->summary_changed = true;
    recorder_flush(recorder);
    /* The file lacks rows after a failure, though the summary has seen them all. */
    AUTO_JSON json_t *stored = json_copy(recorder->summary);
    if (recorder->failed)
        json_object_set_new(stored, "complete", json_false());
    /* The job may have made a file of that name in the meantime. */
    struct error *error = store_check_replaceable(recorder->path);
    if (!error)
        error = recording_publish(recorder->journal.descriptor, stored, recorder->path);
    if (error) {
        note_failure(recorder, error, "the journal is kept");
        keep_journal(recorder);
    } else {
        unlink(recorder->journal_path);
    }
    journal_close(&recorder->journal);
}

void recorder_abandon(struct recorder *recorder)
{
    if (recorder->journal_path)
        unlink(recorder->journal_path);
    recorder->writing = false;
    forget_paths(recorder);
}
