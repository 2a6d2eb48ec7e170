#include "writer/recorder.h"

#include <math.h>

#include "proc/base/clock.h"
#include "proc/base/escape.h"
#include "proc/base/text.h"
#include "writer/journal/format.h"

/* A row must not stay in memory for a second, which is all that a kill may lose. */
#define FLUSH_PERIOD_S 0.8
/* How far a checkpoint's time and peak may fall behind. */
#define CHECKPOINT_SHARE 0.002
enum { BLOCK_BYTES = 256 << 10, SUBJECTS_A_CODE = 3 };

struct error *recorder_open(struct recorder *recorder, json_t *description,
                            const struct destination *destination)
{
    *recorder = (struct recorder){.lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP,
                                  .flushed_at_s = -INFINITY};
    summarizer_init(&recorder->summarizer, description);
    TRY(flusher_init(&recorder->flusher, destination, description));
    recorder->has_journal = recorder->flusher.file.path != NULL;
    if (recorder->has_journal) {
        recorder->path = text_copy(recorder->flusher.file.path);
        row_queue_init(&recorder->queue, &recorder->flusher, description);
    }
    return NULL;
}

void recorder_start_flusher(struct recorder *recorder, void (*on_saved)(void))
{
    flusher_start(&recorder->flusher, on_saved);
}

static void add_checkpoint_if_due(struct recorder *recorder, bool is_last)
{
    const struct checkpoint *last = &recorder->checkpoint;
    struct checkpoint now = {recorder->queue.total_bytes, recorder->warnings.texts.count,
                             recorder->summarizer.last[TREE_TIME].number,
                             recorder->summarizer.peaks[METRIC_MEMORY]};
    bool is_outdated = is_last || now.warnings != last->warnings ||
                       now.journal_bytes - last->journal_bytes > CHECKPOINT_DISTANCE_BYTES ||
                       now.time_s > (1 + CHECKPOINT_SHARE) * last->time_s ||
                       now.peak_bytes > (1 + CHECKPOINT_SHARE) * last->peak_bytes;
    bool has_room = is_last || recorder->queue.waiting_bytes < recorder->queue.limit_bytes;
    if (now.journal_bytes < CHECKPOINTS_FROM_BYTES || !is_outdated || !has_room)
        return;
    AUTO_JSON json_t *summary = summarizer_summary(&recorder->summarizer, SUMMARY_BRIEF);
    row_queue_add_checkpoint(&recorder->queue, summary);
    recorder->checkpoint = now;
}

void recorder_flush(struct recorder *recorder)
{
    pthread_mutex_lock(&recorder->lock);
    if (recorder->has_journal) {
        add_checkpoint_if_due(recorder, false);
        row_queue_flush(&recorder->queue);
    }
    pthread_mutex_unlock(&recorder->lock);
}

void recorder_flush_with_checkpoint(struct recorder *recorder)
{
    pthread_mutex_lock(&recorder->lock);
    recorder->checkpoint = (struct checkpoint){0};
    recorder_flush(recorder);
    pthread_mutex_unlock(&recorder->lock);
}

void recorder_flush_if_due(struct recorder *recorder, double until_next_s)
{
    double now_s = clock_now();
    pthread_mutex_lock(&recorder->lock);
    if (now_s + until_next_s - recorder->flushed_at_s > FLUSH_PERIOD_S) {
        recorder_flush(recorder);
        recorder->flushed_at_s = now_s;
    }
    pthread_mutex_unlock(&recorder->lock);
}

void recorder_bring_journal_home(struct recorder *recorder)
{
    flusher_bring_home(&recorder->flusher);
}

static void send_to_journal(struct recorder *recorder, enum table_id table, const union cell *row)
{
    bool taken = row_queue_add(&recorder->queue, table, row);
    if (table == TABLE_TREE)
        recorder->lacks_last_tree_row = !taken;
    if (table == TABLE_TREE && !taken)
        recorder_warn_about(
            recorder, "sampling-gap", "store",
            "the store fell %s behind after %s, so the recording lacks samples from "
            "then until it caught up. This summary includes them",
            human_bytes((double)recorder->queue.limit_bytes).text,
            human_seconds(row[TREE_TIME].number).text);
    if (recorder->queue.encoder.block.length > BLOCK_BYTES)
        recorder_flush(recorder);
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
    long number = (long)recorder->rows[table]++;
    summarizer_add(&recorder->summarizer, table, stored);
    if (recorder->has_journal)
        send_to_journal(recorder, table, stored);
    pthread_mutex_unlock(&recorder->lock);
    while (text_count)
        buffer_deinit(&texts[--text_count]);
    return number;
}

void recorder_fact(struct recorder *recorder, enum fact fact, double value)
{
    pthread_mutex_lock(&recorder->lock);
    double known = recorder->summarizer.facts[fact];
    if (value != known && !(isnan(value) && isnan(known)))
        recorder_add(recorder, TABLE_FACTS,
                     (union cell[FACT_COLUMNS]){
                         [FACT_NAME] = {.text = fact_table[fact].name}, [FACT_VALUE] = {value}});
    pthread_mutex_unlock(&recorder->lock);
}

static size_t count_subjects(const struct recorder *recorder, const char *code)
{
    size_t count = 0;
    array_each (key, &recorder->warnings.texts) {
        const char *rest = text_after(*key, code);
        count += rest && *rest == ' ';
    }
    return count;
}

static void add_warning(struct recorder *recorder, const char *code, const char *subject,
                        const char *format, va_list arguments)
{
    AUTO_FREE char *key = text_format("%s %s", code, subject);
    AUTO_BUFFER struct buffer message = {0};
    size_t index;
    pthread_mutex_lock(&recorder->lock);
    size_t earlier = count_subjects(recorder, code);
    if (earlier <= SUBJECTS_A_CODE && !names_find(&recorder->warnings, key, &index)) {
        names_intern(&recorder->warnings, key);
        buffer_vformat(&message, format, arguments);
        if (earlier == SUBJECTS_A_CODE)
            buffer_add_text(&message, ". Any more of this kind are not listed");
        recorder_add(
            recorder, TABLE_WARNINGS,
            (union cell[WARNING_COLUMNS]){[WARNING_CODE] = {.text = code},
                                          [WARNING_SUBJECT] = {.text = subject},
                                          [WARNING_MESSAGE] = {.text = buffer_text(&message)}});
    }
    pthread_mutex_unlock(&recorder->lock);
}

void recorder_warn(struct recorder *recorder, const char *code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_warning(recorder, code, "", format, arguments);
    va_end(arguments);
}

void recorder_warn_about(struct recorder *recorder, const char *code, const char *subject,
                         const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_warning(recorder, code, subject, format, arguments);
    va_end(arguments);
}

double recorder_peak(struct recorder *recorder, enum metric gauge)
{
    pthread_mutex_lock(&recorder->lock);
    double peak = recorder->summarizer.peaks[gauge];
    pthread_mutex_unlock(&recorder->lock);
    return peak;
}

bool recorder_has_own_metric(struct recorder *recorder, const char *name)
{
    const struct summarizer *summarizer = &recorder->summarizer;
    pthread_mutex_lock(&recorder->lock);
    bool found = json_object_get(summarizer->own_metrics, name) ||
                 json_object_get(json_object_get(summarizer->description, "metrics"), name);
    pthread_mutex_unlock(&recorder->lock);
    return found;
}

bool recorder_is_held(struct recorder *recorder)
{
    /* Only the owner of a recursive lock may release it. */
    if (pthread_mutex_unlock(&recorder->lock) != 0)
        return false;
    pthread_mutex_lock(&recorder->lock);
    return true;
}

void recorder_take_over(struct recorder *recorder)
{
    pthread_mutex_lock(&recorder->lock);
}

void recorder_close(struct recorder *recorder)
{
    recorder->summary = summarizer_summary(&recorder->summarizer, SUMMARY_FULL);
    if (!recorder->has_journal)
        return;
    if (recorder->lacks_last_tree_row)
        row_queue_insist(&recorder->queue, TABLE_TREE, recorder->summarizer.last);
    add_checkpoint_if_due(recorder, true);
    row_queue_flush(&recorder->queue);
    struct error *lost_rows = NULL;
    if (recorder->queue.has_overflowed)
        lost_rows = error_format("the store fell too far behind for the recording to go on");
    flusher_save(&recorder->flusher, recorder->summary, lost_rows);
}

bool recorder_is_saving(const struct recorder *recorder)
{
    return recorder->has_journal && !recorder->flusher.saved && !recorder->flusher.thread.failed;
}

unsigned recorder_progress(const struct recorder *recorder)
{
    return flusher_progress(&recorder->flusher);
}

static void forget_path(struct recorder *recorder)
{
    free(recorder->path);
    recorder->path = NULL;
}

static void leave_journal(struct recorder *recorder, struct journal_rest *rest)
{
    flusher_copy_rest(&recorder->flusher, rest);
    recorder->path = text_copy(rest->path);
    AUTO_FREE char *message = text_format(
        "%s, so the recording is left as a journal. %s`runprof-analyze recover` finishes it",
        recorder->flusher.thread.failed ? "saving met an internal fault"
                                        : "the store is not answering",
        rest->bytes.length ? "A background process adds its last rows when it can, and " : "");
    summary_warn(recorder->summary, "recording-failed", "%s", message);
}

bool recorder_collect(struct recorder *recorder, struct journal_rest *rest)
{
    const struct flusher *flusher = &recorder->flusher;
    if (!recorder->has_journal)
        return true;
    forget_path(recorder);
    if (!flusher->saved) {
        leave_journal(recorder, rest);
        return false;
    }
    json_decref(recorder->summary);
    recorder->summary = json_incref(flusher->saving.conversion.summary);
    if (flusher->saving.path)
        recorder->path = text_copy(flusher->saving.path);
    recorder->is_as_asked = flusher->saving.is_as_asked;
    recorder->in_default_store = recorder->is_as_asked && flusher->file.in_default_store;
    return true;
}

void recorder_abandon(struct recorder *recorder)
{
    if (recorder->summarizer.description)
        recorder->summary = summarizer_summary(&recorder->summarizer, SUMMARY_BRIEF);
    journal_file_delete(&recorder->flusher.file);
    recorder->has_journal = false;
    forget_path(recorder);
}

void recorder_deinit(struct recorder *recorder)
{
    summarizer_deinit(&recorder->summarizer);
    row_queue_deinit(&recorder->queue);
    flusher_deinit(&recorder->flusher);
    names_deinit(&recorder->warnings);
    json_decref(recorder->summary);
    forget_path(recorder);
}
