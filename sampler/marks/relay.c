#include "sampler/marks/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <termios.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "proc/base/file.h"
#include "sampler/launch/helper.h"

enum { BACKLOG_BYTES = 4 << 20, CATCH_UP_READS = 64 };

struct passage {
    int source, target, socket;
    bool owes_answer, lost;
    int failure;
    double time_s;
    size_t sent, held;
    char backlog[BACKLOG_BYTES];
};

static void send_backlog(struct passage *passage, int flags)
{
    static struct relay_message message;
    while (passage->socket >= 0 && (passage->sent < passage->held || passage->owes_answer)) {
        size_t left = passage->held - passage->sent,
               length = left < RELAY_CHUNK_BYTES ? left : RELAY_CHUNK_BYTES;
        message.time_s = passage->time_s;
        message.after_gap = passage->lost;
        message.failure = passage->failure;
        message.caught_up = passage->owes_answer && length == left;
        memcpy(message.bytes, passage->backlog + passage->sent, length);
        if (send(passage->socket, &message, offsetof(struct relay_message, bytes) + length,
                 flags | MSG_NOSIGNAL) < 0) {
            if (errno == EAGAIN)
                return;
            descriptor_close(&passage->socket);
        }
        passage->sent += length;
        passage->lost = false;
        passage->owes_answer &= !message.caught_up;
    }
    passage->sent = passage->held = 0;
}

/* The target may be non-blocking. */
static bool pass_on(int target, const char *bytes, size_t length)
{
    while (length) {
        ssize_t count = write(target, bytes, length);
        if (count < 0 && (errno != EAGAIN || poll(&(struct pollfd){target, POLLOUT}, 1, -1) < 0))
            return false;
        bytes += count > 0 ? count : 0;
        length -= count > 0 ? (size_t)count : 0;
    }
    return true;
}

/* The job now gets the SIGPIPE that it would have had from the target. */
static _Noreturn void end(struct passage *passage)
{
    close(passage->source);
    close(passage->target);
    send_backlog(passage, 0);
    _exit(0);
}

/* Returns whether there was anything to read. The newest output is the last to be dropped. */
static bool pump(struct passage *passage)
{
    if (passage->held + RELAY_CHUNK_BYTES > BACKLOG_BYTES) {
        size_t waiting = passage->held - passage->sent,
               kept = waiting < BACKLOG_BYTES / 2 ? waiting : BACKLOG_BYTES / 16;
        memmove(passage->backlog, passage->backlog + passage->held - kept, kept);
        passage->lost |= kept < waiting;
        passage->sent = 0;
        passage->held = kept;
    }
    char *bytes = passage->backlog + passage->held;
    ssize_t count = read(passage->source, bytes, RELAY_CHUNK_BYTES);
    if (count < 0 && errno == EAGAIN)
        return false;
    passage->time_s = count > 0 ? clock_now() : passage->time_s;
    passage->held += count > 0 ? (size_t)count : 0;
    if (count > 0 && pass_on(passage->target, bytes, (size_t)count))
        return true;
    passage->failure = count > 0 && errno != EPIPE ? errno : 0;
    end(passage);
}

static void copy_window_size(int from, int to)
{
    struct winsize size;
    if (ioctl(from, TIOCGWINSZ, &size) == 0)
        ioctl(to, TIOCSWINSZ, &size);
}

static void on_resize(int number)
{
    (void)number;
}

/* A named FIFO that has no reader may get another. */
static bool hangs_up_for_good(int target)
{
    struct stat status;
    struct statfs kind;
    return fstat(target, &status) == 0 && fstatfs(target, &kind) == 0 &&
           (!S_ISFIFO(status.st_mode) || kind.f_type == PIPEFS_MAGIC);
}

static _Noreturn void serve(int source, int target, int socket)
{
    static struct passage passage;
    passage.source = source;
    passage.target = target;
    passage.socket = socket;
    helper_close_all_but((int[]){source, target, socket}, 3);
    fcntl(source, F_SETFL, O_NONBLOCK);
    sigset_t all_but_resize;
    sigfillset(&all_but_resize);
    sigdelset(&all_but_resize, SIGWINCH);
    signal(SIGWINCH, on_resize);
    int watched = hangs_up_for_good(target) ? target : -1;
    for (char byte;; send_backlog(&passage, MSG_DONTWAIT)) {
        struct pollfd ready[] = {
            {source, POLLIN},
            {passage.socket, (short)(POLLIN | (passage.held || passage.owes_answer ? POLLOUT : 0))},
            {watched, 0}};
        if (ppoll(ready, 3, NULL, &all_but_resize) < 0)
            copy_window_size(target, source);
        if (ready[2].revents && !ready[0].revents)
            end(&passage);
        bool asked = ready[1].revents & ~POLLOUT;
        if (asked && recv(passage.socket, &byte, 1, MSG_DONTWAIT) <= 0)
            descriptor_close(&passage.socket);
        for (int reads = asked ? CATCH_UP_READS : 1; reads && pump(&passage); reads--) {
        }
        passage.owes_answer |= asked;
    }
}

/* The real terminal does the translating of line ends, so this one must not. */
static bool open_terminal(int target, int ends[2])
{
    struct termios settings;
    ends[0] = tcgetattr(target, &settings) == 0 ? posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
    ends[1] = ends[0] >= 0 && unlockpt(ends[0]) == 0
                  ? open(ptsname(ends[0]), O_RDWR | O_NOCTTY | O_CLOEXEC)
                  : -1;
    if (ends[1] < 0) {
        descriptor_close(&ends[0]);
        return false;
    }
    settings.c_oflag &= ~(tcflag_t)OPOST;
    tcsetattr(ends[1], TCSANOW, &settings);
    copy_window_size(target, ends[0]);
    return true;
}

struct error *relay_start(struct relay *relay, int target, char **argv)
{
    int ends[2], sockets[2];
    if ((!open_terminal(target, ends) && pipe2(ends, O_CLOEXEC) != 0) ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
        return error_errno("cannot read the job's output");
    pid_t pid = helper_fork("output-relay", argv);
    if (pid == 0)
        serve(ends[0], target, sockets[1]);
    if (pid < 0)
        return error_errno("cannot read the job's output");
    close(ends[0]);
    close(sockets[1]);
    *relay = (struct relay){pid, sockets[0], ends[1]};
    return NULL;
}
