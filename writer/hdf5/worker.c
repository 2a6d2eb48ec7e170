#include "writer/hdf5/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proc/base/file.h"

/* A sound file needs milliseconds and megabytes for a message. The allowances grow with the file,
 * since another tool may have packed a whole column into one chunk. */
enum {
    BASE_CPU_S = 2,
    FILE_BYTES_PER_CPU_S = 10 << 20,
    BASE_MEMORY_BYTES = 512 << 20,
    MEMORY_PER_FILE_BYTE = 16,
};

enum { BATCH_BYTES = 128 << 10, LARGEST_BATCH_BYTES = 2 << 20 };

static struct itimerval cpu_allowance;

static uint64_t memory_allowance(const struct read_request *request)
{
    return BASE_MEMORY_BYTES + MEMORY_PER_FILE_BYTE * (uint64_t)request->status.st_size;
}

static bool send_all(int socket, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t count = send(socket, (const char *)bytes + done, length - done, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR)
            return false;
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

static bool receive_all(int socket, void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t count = recv(socket, (char *)bytes + done, length - done, MSG_WAITALL);
        if (count == 0 || (count < 0 && errno != EINTR))
            return false;
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

void worker_send(int socket, struct message message, const void *bytes)
{
    /* Each send wakes the command, so short messages go together. So do a block's columns: the
     * worker can then decode all of the next block while the command works through this one. */
    static struct buffer unsent;
    buffer_append(&unsent, &message, sizeof message);
    if (message.length)
        buffer_append(&unsent, bytes, message.length);
    bool is_last = message.kind == MESSAGE_DONE || message.kind == MESSAGE_FAILED;
    size_t batch_bytes = message.kind == MESSAGE_ROWS ? BATCH_BYTES : LARGEST_BATCH_BYTES;
    if (is_last || unsent.length >= batch_bytes) {
        if (!send_all(socket, unsent.data, unsent.length))
            _exit(0);
        buffer_truncate(&unsent, 0);
    }
    setitimer(ITIMER_PROF, &cpu_allowance, NULL);
}

/* The command reports a crash in its own words, so the worker prints nothing and leaves no core. */
static void prepare_to_die_quietly(void)
{
    int nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(nothing, STDOUT_FILENO);
    dup2(nothing, STDERR_FILENO);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPROF, SIG_DFL);
}

static uint64_t address_space_bytes(void)
{
    AUTO_FREE char *pages = file_first_line("/proc/self", "statm");
    return pages ? strtoull(pages, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE) : 0;
}

static _Noreturn void work(int socket, worker_service *serve)
{
    prepare_to_die_quietly();
    uint64_t inherited_bytes = address_space_bytes();
    struct rlimit users_limit;
    getrlimit(RLIMIT_AS, &users_limit);
    struct read_request request;
    while (receive_all(socket, &request, sizeof request)) {
        struct rlimit limit = {inherited_bytes + memory_allowance(&request), users_limit.rlim_max};
        setrlimit(RLIMIT_AS, limit.rlim_cur < users_limit.rlim_cur ? &limit : &users_limit);
        cpu_allowance.it_value.tv_sec = BASE_CPU_S + request.status.st_size / FILE_BYTES_PER_CPU_S;
        setitimer(ITIMER_PROF, &cpu_allowance, NULL);
        serve(socket, &request);
    }
    _exit(0);
}

struct error *worker_start(struct worker *worker, worker_service *serve)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_errno("cannot start a process to read it");
    AUTO_CLOSE int ours = ends[0], theirs = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return error_errno("cannot start a process to read it");
    if (pid == 0) {
        close(ours);
        work(theirs, serve);
    }
    *worker = (struct worker){pid, ours};
    ours = -1;
    return NULL;
}

void worker_stop(struct worker *worker)
{
    if (!worker->pid)
        return;
    /* Where SIGCHLD is ignored a dead worker is gone already, and its id may be another's. */
    if (waitpid(worker->pid, NULL, WNOHANG) == 0) {
        kill(worker->pid, SIGKILL);
        waitpid(worker->pid, NULL, 0);
    }
    close(worker->socket);
    *worker = (struct worker){0};
}

bool worker_ask(const struct worker *worker, const struct read_request *request)
{
    return send_all(worker->socket, request, sizeof *request);
}

bool worker_receive(const struct worker *worker, const struct read_request *request,
                    struct message *message, struct buffer *bytes)
{
    buffer_truncate(bytes, 0);
    if (!receive_all(worker->socket, message, sizeof *message) ||
        message->length > memory_allowance(request) ||
        !receive_all(worker->socket, buffer_reserve(bytes, message->length), message->length))
        return false;
    buffer_truncate(bytes, message->length);
    return true;
}
