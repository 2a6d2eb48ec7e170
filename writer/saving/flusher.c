#include "writer/saving/flusher.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "proc/base/text.h"

/* A store that has refused writes for this long is given up for the temporary directory. */
#define RESCUE_AFTER_S 5.0
#define RESCUE_AGAIN_S 60.0
#define RETRY_S 0.5
#define LAST_RETRY_S 0.05
/* A thread that is short of a core is not stuck, so its CPU time counts as progress. Only so much
 * does, in case it loops. */
#define PROGRESS_CPU_STEP_S 0.25
#define PROGRESS_CPU_LIMIT_S 60.0
enum { LAST_TRIES = 3, WRITE_BYTES = 1 << 20 };

struct error *flusher_init(struct flusher *flusher, const struct destination *destination,
                           json_t *description)
{
    *flusher = (struct flusher){.quiet = destination->quiet, .lock = PTHREAD_MUTEX_INITIALIZER};
    wakeup_init(&flusher->wakeup);
    TRY(journal_file_create(&flusher->file, destination, description));
    if (flusher->file.journal_path)
        flusher->journal_path = text_copy(flusher->file.journal_path);
    return NULL;
}

void flusher_deinit(struct flusher *flusher)
{
    journal_file_deinit(&flusher->file);
    buffer_deinit(&flusher->queued);
    buffer_deinit(&flusher->writing);
    json_decref(flusher->saving.conversion.summary);
    free(flusher->saving.lost_rows);
    free(flusher->saving.path);
    free(flusher->journal_path);
}

static size_t unwritten(const struct flusher *flusher)
{
    return flusher->writing.length - flusher->written;
}

static const char *unwritten_bytes(const struct flusher *flusher)
{
    return buffer_text(&flusher->writing) + flusher->written;
}

/* Forgets what has been written, and takes what has been queued. */
static void advance(struct flusher *flusher)
{
    pthread_mutex_lock(&flusher->lock);
    if (!unwritten(flusher)) {
        flusher->writing_at += (off_t)flusher->written;
        flusher->written = 0;
        buffer_deinit(&flusher->writing);
        flusher->writing = flusher->queued;
    } else {
        buffer_append(&flusher->writing, flusher->queued.data, flusher->queued.length);
        buffer_deinit(&flusher->queued);
    }
    flusher->queued = (struct buffer){0};
    pthread_mutex_unlock(&flusher->lock);
}

/* After a failure, the next try goes on from the same byte. */
static void write_out(struct flusher *flusher)
{
    int before = flusher->failure;
    flusher->failure = 0;
    for (advance(flusher); unwritten(flusher) && !flusher->failure; advance(flusher)) {
        size_t length = unwritten(flusher) < WRITE_BYTES ? unwritten(flusher) : WRITE_BYTES;
        ssize_t count = write(flusher->file.descriptor, unwritten_bytes(flusher), length);
        if (count > 0) {
            flusher->written += (size_t)count;
            flusher->writes++;
        } else if (count == 0 || errno != EINTR) {
            flusher->failure = count == 0 ? ENOSPC : errno;
        }
    }
    if (flusher->failure && !before)
        flusher->next_rescue_s = clock_now() + RESCUE_AFTER_S;
}

typedef struct error *journal_mover(struct journal_file *file, const void *rest, size_t length);

static bool move_journal(struct flusher *flusher, journal_mover *move)
{
    AUTO_ERROR struct error *error =
        move(&flusher->file, unwritten_bytes(flusher), unwritten(flusher));
    if (error)
        return false;
    flusher->written = flusher->writing.length;
    flusher->failure = 0;
    flusher->writes++;
    pthread_mutex_lock(&flusher->lock);
    text_replace(&flusher->journal_path, flusher->file.journal_path);
    pthread_mutex_unlock(&flusher->lock);
    return true;
}

static bool take_refuge(struct flusher *flusher)
{
    return flusher->file.place != JOURNAL_IN_REFUGE &&
           move_journal(flusher, journal_file_take_refuge);
}

static struct error *write_error(const struct flusher *flusher)
{
    errno = flusher->failure;
    return error_errno("cannot write the recording");
}

static void rescue(struct flusher *flusher)
{
    bool was_removed = journal_file_was_removed(&flusher->file);
    if (!flusher->failure && !was_removed)
        return;
    if (clock_now() < flusher->next_rescue_s)
        return;
    if (was_removed && move_journal(flusher, journal_file_move_home))
        return;
    AUTO_ERROR struct error *cause =
        was_removed ? error_format("the recording's folder was removed") : write_error(flusher);
    bool moved = take_refuge(flusher);
    flusher->next_rescue_s = moved ? 0 : clock_now() + RESCUE_AGAIN_S;
    if (flusher->quiet)
        return;
    flusher->quiet = true;
    if (moved)
        error_report(error_format("warning: %s; until the job ends it is kept in %s",
                                  cause->message, flusher->file.journal_path));
    else
        error_report(error_format("warning: %s; it is held in memory for now", cause->message));
}

static void flush(struct flusher *flusher)
{
    write_out(flusher);
    rescue(flusher);
    if (atomic_exchange(&flusher->wants_home, false) && flusher->file.place == JOURNAL_DISTANT)
        move_journal(flusher, journal_file_move_home);
}

static void save(struct flusher *flusher)
{
    write_out(flusher);
    for (int tries = 1; flusher->failure && tries < LAST_TRIES; tries++) {
        clock_sleep(LAST_RETRY_S);
        write_out(flusher);
    }
    if (flusher->failure && !take_refuge(flusher) && !flusher->saving.lost_rows)
        flusher->saving.lost_rows = write_error(flusher);
    save_recording(&flusher->saving, &flusher->file);
}

static void work(void *argument)
{
    struct flusher *flusher = argument;
    flusher->has_cpu_clock = pthread_getcpuclockid(pthread_self(), &flusher->cpu_clock) == 0;
    for (;;) {
        wakeup_sleep(&flusher->wakeup, flusher->failure ? RETRY_S : INFINITY);
        if (flusher->wants_saving)
            break;
        flush(flusher);
    }
    save(flusher);
    void (*on_saved)(void) = flusher->on_saved;
    flusher->saved = true;
    on_saved();
}

void flusher_start(struct flusher *flusher, void (*on_saved)(void))
{
    flusher->on_saved = on_saved;
    flusher->thread = (struct side_thread){"runprof-flusher", work, flusher};
    flusher->has_thread = flusher->file.path && side_thread_start(&flusher->thread);
}

size_t flusher_submit(struct flusher *flusher, const struct buffer *bytes)
{
    pthread_mutex_lock(&flusher->lock);
    size_t waiting = flusher->writing.length + flusher->queued.length;
    buffer_append(&flusher->queued, bytes->data, bytes->length);
    pthread_mutex_unlock(&flusher->lock);
    if (bytes->length && flusher->has_thread)
        wakeup_send(&flusher->wakeup);
    else if (bytes->length)
        flush(flusher);
    return waiting + bytes->length;
}

void flusher_bring_home(struct flusher *flusher)
{
    flusher->wants_home = true;
}

void flusher_save(struct flusher *flusher, const json_t *summary, struct error *lost_rows)
{
    flusher->saving.conversion.summary = json_deep_copy(summary);
    flusher->saving.lost_rows = lost_rows;
    flusher->wants_saving = true;
    if (flusher->has_thread) {
        wakeup_send(&flusher->wakeup);
    } else {
        save(flusher);
        flusher->saved = true;
    }
}

unsigned flusher_progress(const struct flusher *flusher)
{
    double cpu_s = flusher->has_cpu_clock ? clock_seconds(flusher->cpu_clock) : 0;
    unsigned cpu_steps = (unsigned)(fmin(cpu_s, PROGRESS_CPU_LIMIT_S) / PROGRESS_CPU_STEP_S);
    return flusher->writes + flusher->saving.conversion.progress + cpu_steps;
}

void flusher_copy_rest(struct flusher *flusher, struct journal_rest *out)
{
    pthread_mutex_lock(&flusher->lock);
    *out = (struct journal_rest){text_copy(flusher->journal_path), flusher->file.descriptor,
                                 flusher->writing_at};
    buffer_append(&out->bytes, flusher->writing.data, flusher->writing.length);
    buffer_append(&out->bytes, flusher->queued.data, flusher->queued.length);
    pthread_mutex_unlock(&flusher->lock);
}
