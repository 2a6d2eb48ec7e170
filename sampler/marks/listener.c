#include "sampler/marks/listener.h"

#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "proc/base/file.h"
#include "proc/base/private.h"
#include "proc/base/text.h"
#include "sampler/marks/relay.h"
#include "writer/parse/marks.h"

enum {
    FEED_LIMIT = 3,
    RECALLED_BYTES = 64,
    BLIND_POLL_MS = 10,
    SLOW_POLL_MS = 1000,
    CHUNKS_A_TURN = 64
};
#define LONGEST_FINISH_S 2.0
#define LARGEST_LAG_BYTES (64 * MIB)

struct feed {
    int descriptor;
    enum { MARKS_FILE, OUTPUT_FILE, RELAY } kind;
    bool done;
    off_t offset;
    /* What lay just before `offset`, by which a rewritten file is noticed. */
    char recalled[RECALLED_BYTES];
    size_t recalled_length;
    char line[MARK_LINE_LIMIT + 1];
    size_t length;
    bool skipping; /* to the end of a line whose start is lost */
};

struct listener {
    struct collector *collector;
    struct monitor *monitor;
    struct feed feeds[FEED_LIMIT];
    size_t count;
    char *marks_path;
    int notices, stop;
    bool blind, started;
    pthread_t thread;
    struct relay_message message;
};

static void take_bytes(struct listener *listener, struct feed *feed, const char *bytes,
                       size_t count, double time_s)
{
    bool marked = false;
    for (const char *c = bytes; c < bytes + count; c++) {
        if (*c == '\n' || *c == '\r') {
            feed->line[feed->length] = '\0';
            if (!feed->skipping)
                marked |= collector_take(listener->collector, feed->line, feed->kind != MARKS_FILE,
                                         fmax(0, time_s - listener->monitor->job->start_s));
            feed->length = 0;
            feed->skipping = false;
        } else if (feed->length < MARK_LINE_LIMIT) {
            if (*c != '\0')
                feed->line[feed->length++] = *c;
        } else if (!feed->skipping) {
            feed->skipping = true;
            collector_lose(listener->collector, LOSS_LONG_LINE);
        }
    }
    if (marked)
        monitor_hurry(listener->monitor);
}

static void note_gap(struct listener *listener, struct feed *feed)
{
    feed->skipping = true;
    collector_lose(listener->collector, LOSS_OUTPUT);
}

static bool read_relay(struct listener *listener, struct feed *feed)
{
    const struct relay_message *message = &listener->message;
    ssize_t count = recv(feed->descriptor, &listener->message, sizeof *message, MSG_DONTWAIT);
    if (count <= 0) {
        /* A relay that ends with our question unread resets the connection, ahead of what it sent.
         */
        feed->done |= count == 0;
        return false;
    }
    if (message->failure)
        recorder_warn(listener->monitor->recorder, "output-lost",
                      "the job's output could not be written (%s). It went through runprof, so the "
                      "job may not have noticed",
                      strerror(message->failure));
    if (message->after_gap)
        note_gap(listener, feed);
    take_bytes(listener, feed, message->bytes,
               (size_t)count - offsetof(struct relay_message, bytes), message->time_s);
    feed->done = message->caught_up;
    return !feed->done;
}

static bool read_file(struct listener *listener, struct feed *feed)
{
    char *bytes = listener->message.bytes;
    struct stat status;
    if (fstat(feed->descriptor, &status) == 0 &&
        (double)(status.st_size - feed->offset) > LARGEST_LAG_BYTES) {
        feed->offset = status.st_size - (off_t)MIB;
        feed->recalled_length = 0;
        note_gap(listener, feed);
    }
    size_t known = feed->recalled_length;
    ssize_t count = pread(feed->descriptor, bytes, RELAY_CHUNK_BYTES, feed->offset - (off_t)known);
    if (count >= 0 && ((size_t)count < known || memcmp(bytes, feed->recalled, known) != 0)) {
        feed->offset = 0;
        feed->length = feed->recalled_length = 0;
        return true;
    }
    if (count <= (ssize_t)known)
        return false;
    feed->offset += count - (ssize_t)known;
    feed->recalled_length = count < RECALLED_BYTES ? (size_t)count : RECALLED_BYTES;
    memcpy(feed->recalled, bytes + count - feed->recalled_length, feed->recalled_length);
    take_bytes(listener, feed, bytes + known, (size_t)count - known, clock_now());
    /* Marks that have been read need no room. */
    if (feed->kind == MARKS_FILE && feed->offset >> 20 != (feed->offset - count) >> 20 &&
        feed->offset > 1 << 20)
        fallocate(feed->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
                  feed->offset - RECALLED_BYTES);
    return true;
}

/* Returns whether there may be more to read at once. */
static bool read_all(struct listener *listener)
{
    bool more = false;
    for (struct feed *feed = listener->feeds; feed < listener->feeds + listener->count; feed++) {
        int turns = 0;
        while (!feed->done && turns < CHUNKS_A_TURN &&
               (feed->kind == RELAY ? read_relay : read_file)(listener, feed))
            turns++;
        more |= turns == CHUNKS_A_TURN;
    }
    return more;
}

/* Returns how many relays have more to send, or -1 when told to stop. */
static int await(struct listener *listener, int timeout_ms)
{
    struct pollfd ready[2 + FEED_LIMIT] = {{listener->stop, POLLIN}, {listener->notices, POLLIN}};
    int relays = 0;
    for (const struct feed *feed = listener->feeds; feed < listener->feeds + listener->count;
         feed++)
        if (feed->kind == RELAY && !feed->done)
            ready[2 + relays++] = (struct pollfd){feed->descriptor, POLLIN};
    poll(ready, 2 + (nfds_t)relays, timeout_ms);
    char notices[4096];
    while (ready[1].revents && read(listener->notices, notices, sizeof notices) == sizeof notices) {
    }
    return ready[0].revents && read(listener->stop, notices, sizeof(eventfd_t)) > 0 ? -1 : relays;
}

static void *listen_on(void *argument)
{
    struct listener *listener = argument;
    int timeout_ms;
    do {
        timeout_ms = listener->blind ? BLIND_POLL_MS : SLOW_POLL_MS;
        if (read_all(listener))
            timeout_ms = 0;
        /* With a long --interval, the monitor would not. */
        recorder_flush_if_due(listener->monitor->recorder, 0);
    } while (await(listener, timeout_ms) >= 0);
    for (size_t i = 0; i < listener->count; i++)
        if (listener->feeds[i].kind == RELAY)
            send(listener->feeds[i].descriptor, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    double deadline_s = clock_now() + LONGEST_FINISH_S;
    bool more = true;
    while (more && clock_now() < deadline_s) {
        more = read_all(listener);
        if (!more && await(listener, 0) > 0)
            more = await(listener, BLIND_POLL_MS) > 0;
    }
    /* What is left unread may include the rest of a number. */
    if (more)
        collector_lose(listener->collector, LOSS_OUTPUT);
    for (size_t i = 0; !more && i < listener->count; i++)
        take_bytes(listener, &listener->feeds[i], "\n", 1, clock_now());
    return NULL;
}

static void watch_file(struct listener *listener, struct feed feed, const char *path)
{
    listener->blind |= inotify_add_watch(listener->notices, path, IN_MODIFY) < 0;
    listener->feeds[listener->count++] = feed;
}

static struct error *add_marks_file(struct listener *listener)
{
    AUTO_FREE char *directory = NULL;
    TRY(private_temporary(&directory));
    listener->marks_path = text_format("%s/marks-XXXXXX", directory);
    int descriptor = mkostemp(listener->marks_path, O_CLOEXEC);
    if (descriptor < 0)
        return error_errno("cannot create %s", listener->marks_path);
    setenv("RUNPROF_MARKS", listener->marks_path, true);
    watch_file(listener, (struct feed){descriptor, MARKS_FILE}, listener->marks_path);
    return NULL;
}

/* A regular file can be read beside the job, which then keeps the very descriptor it was given. */
static struct error *add_output(struct listener *listener, int target, const struct stat *status,
                                int *job_end)
{
    int flags = fcntl(target, F_GETFL);
    if (flags & O_PATH)
        return NULL;
    AUTO_FREE char *path = procfs_descriptor_path(target);
    int descriptor = S_ISREG(status->st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor >= 0) {
        off_t offset = flags & O_APPEND ? status->st_size : lseek(target, 0, SEEK_CUR);
        watch_file(listener, (struct feed){descriptor, OUTPUT_FILE, .offset = offset}, path);
        return NULL;
    }
    struct relay relay;
    TRY(relay_start(&relay, target, listener->monitor->options->argv));
    listener->feeds[listener->count++] = (struct feed){relay.socket, RELAY};
    *array_push(&listener->monitor->tree.strangers) = relay.pid;
    *job_end = relay.job_end;
    return NULL;
}

struct error *listener_create(struct collector *collector, struct monitor *monitor,
                              struct inheritance *inheritance, struct listener **out)
{
    struct listener *listener = *out = allocate(1, sizeof *listener);
    listener->collector = collector;
    listener->monitor = monitor;
    listener->notices = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    listener->stop = eventfd(0, EFD_CLOEXEC);
    struct stat output, errors;
    if (listener->stop < 0 || fstat(STDOUT_FILENO, &output) != 0 ||
        fstat(STDERR_FILENO, &errors) != 0)
        return error_errno("cannot read the job's output");
    TRY(add_output(listener, STDOUT_FILENO, &output, &inheritance->outputs[0]));
    /* Two that go to one place must keep their order. */
    if (output.st_dev == errors.st_dev && output.st_ino == errors.st_ino)
        inheritance->outputs[1] = inheritance->outputs[0];
    else
        TRY(add_output(listener, STDERR_FILENO, &errors, &inheritance->outputs[1]));
    return monitor->options->marks ? add_marks_file(listener) : NULL;
}

void listener_start(struct listener *listener, struct inheritance *inheritance)
{
    if (inheritance->outputs[1] != inheritance->outputs[0])
        descriptor_close(&inheritance->outputs[1]);
    descriptor_close(&inheritance->outputs[0]);
    listener->started = pthread_create(&listener->thread, NULL, listen_on, listener) == 0;
}

void listener_finish(struct listener *listener)
{
    struct timespec deadline = clock_timespec(clock_seconds(CLOCK_REALTIME) + 2 * LONGEST_FINISH_S);
    eventfd_write(listener->stop, 1);
    /* It may be stuck on a file system, or have failed. */
    if (listener->started && pthread_timedjoin_np(listener->thread, NULL, &deadline) == 0)
        collector_finish(listener->collector);
    else
        recorder_warn(listener->monitor->recorder, "marks-dropped",
                      "left out of marks and metrics: output that was still unread at the end");
    if (listener->marks_path)
        unlink(listener->marks_path);
}
