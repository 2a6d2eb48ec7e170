/* The one thread that touches the disk while the job runs. It takes the journal's bytes from a
 * queue, tries again after a failure, finds another place for a journal whose own has failed or
 * gone, and at the end saves the recording. Until it is started, its callers do that work
 * themselves; from then on no function here waits for the disk. */
#pragma once

#include <sys/types.h>

#include "proc/base/buffer.h"
#include "proc/base/side_thread.h"
#include "proc/base/wakeup.h"
#include "writer/saving/save.h"

struct flusher {
    struct journal_file file;
    struct saving saving;
    struct side_thread thread;
    bool has_thread;
    struct wakeup wakeup;
    void (*on_saved)(void);
    atomic_bool wants_home, wants_saving, saved;
    atomic_uint writes;
    clockid_t cpu_clock;
    atomic_bool has_cpu_clock;

    /* Never held across a system call. */
    pthread_mutex_t lock;
    struct buffer queued;
    struct buffer writing; /* changed only by the flusher, and only under the lock */
    off_t writing_at;
    char *journal_path; /* a copy that others may read */

    /* The flusher's own. */
    size_t written; /* of `writing` */
    int failure;    /* errno of the last write, or 0 */
    double next_rescue_s;
    bool quiet; /* another rank prints the warnings, or this one has printed its own */
};

/* As `journal_file_create`. */
MUST_CHECK struct error *flusher_init(struct flusher *flusher,
                                      const struct destination *destination, json_t *description);
/* Call it after the last fork. `on_saved` is called on the new thread. */
void flusher_start(struct flusher *flusher, void (*on_saved)(void));
/* Queues a copy of the bytes. Returns how many are waiting to be written. */
size_t flusher_submit(struct flusher *flusher, const struct buffer *bytes);
/* Asks for a journal that is not beside its recording to be moved there. */
void flusher_bring_home(struct flusher *flusher);

/* Asks for the recording to be saved, with its own copy of the summary. `saved` then becomes true,
 * and `saving` has the results. `lost_rows` is as there, and is taken over. */
void flusher_save(struct flusher *flusher, const json_t *summary, struct error *lost_rows);
/* Changes while it gets on with its work. */
unsigned flusher_progress(const struct flusher *flusher);

/* For a flusher that is stuck: what another process needs to complete the journal. Writing it twice
 * does no harm. */
struct journal_rest {
    char *path;
    int descriptor;
    off_t offset;
    struct buffer bytes;
};
void flusher_copy_rest(struct flusher *flusher, struct journal_rest *out);

/* Only when it has no thread, or has saved. */
void flusher_deinit(struct flusher *flusher);
