#include "sampler/gpu/link.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proc/base/file.h"
#include "proc/base/text.h"
#include "proc/procfs.h"
#include "sampler/launch/helper.h"

/* Other threads held locks at the fork, so the keeper makes only system calls. */

static pid_t start_reader(char *const *command)
{
    pid_t pid = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (pid == 0) {
        setpgid(0, 0);
        execve(command[0], command, environ);
        _exit(1);
    }
    if (pid > 0)
        setpgid(pid, pid);
    return pid;
}

/* Returns whether the reader was among them. */
static bool reap_ended(pid_t reader)
{
    bool has_reader = false;
    for (siginfo_t info = {0};
         waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid;
         info.si_pid = 0) {
        /* Until it is reaped, the id of its group cannot go to another. */
        if (info.si_pid == reader)
            kill(-reader, SIGKILL);
        has_reader |= info.si_pid == reader;
        waitpid(info.si_pid, NULL, 0);
    }
    return has_reader;
}

static _Noreturn void keep(int socket, char *const *command)
{
    setsid();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    dup2(socket, GPU_READER_SOCKET);
    fcntl(GPU_READER_SOCKET, F_SETFD, 0);
    helper_close_all_but(&(int){GPU_READER_SOCKET}, 1);
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        open("/dev/null", O_RDWR);
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    struct pollfd watched[] = {{GPU_READER_SOCKET, POLLRDHUP},
                               {signalfd(-1, &children, SFD_CLOEXEC), POLLIN}};
    pid_t group = start_reader(command), reader = group;
    if (reader < 0)
        _exit(1);
    while (!watched[0].revents) {
        struct signalfd_siginfo info;
        if (poll(watched, COUNT_OF(watched), -1) > 0 && watched[1].revents &&
            read(watched[1].fd, &info, sizeof info) > 0 && reap_ended(reader)) {
            reader = 0;
            shutdown(GPU_READER_SOCKET, SHUT_WR);
        }
    }
    if (reader)
        kill(-reader, SIGKILL);
    /* One that is stuck in the kernel must stay ours, or runprof would inherit it. */
    while (waitpid(-group, NULL, 0) > 0) {
    }
    _exit(0);
}

struct error *gpu_link_start(struct gpu_link *link, const char *folder, char **argv)
{
    AUTO_FREE char *program = procfs_installed_path("lib/runprof/runprof-gpu");
    int ends[2];
    if (access(program, X_OK) != 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return error_errno("cannot start %s", program);
    pid_t keeper = helper_fork("gpu-keeper", argv);
    if (keeper == 0) {
        close(ends[0]);
        keep(ends[1], (char *[]){program, (char *)folder, NULL});
    }
    struct error *error = keeper < 0 ? error_errno("cannot start %s", program) : NULL;
    close(ends[1]);
    if (error)
        close(ends[0]);
    else
        *link = (struct gpu_link){keeper, ends[0]};
    return error;
}

static void forget_reading(struct gpu_link *link)
{
    array_each (device, &link->reading.devices)
        free(*device);
    link->reading.devices.count = 0;
}

void gpu_link_ask(struct gpu_link *link)
{
    forget_reading(link);
    send(link->socket, "?", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void add_device(struct gpu_reading *reading, struct gpu_message *message)
{
    size_t size = gpu_message_size(message) - offsetof(struct gpu_message, device);
    message->device.uuid[GPU_TEXT_BYTES - 1] = message->device.name[GPU_TEXT_BYTES - 1] = '\0';
    *array_push(&reading->devices) = memcpy(allocate(1, size), &message->device, size);
}

enum gpu_answer gpu_link_receive(struct gpu_link *link)
{
    for (struct gpu_message message;;) {
        ssize_t size = recv(link->socket, &message, sizeof message, MSG_DONTWAIT);
        if (size < 0 && (errno == EAGAIN || errno == EINTR))
            return GPU_ANSWER_PENDING;
        if (size < (ssize_t)offsetof(struct gpu_message, device) ||
            (size_t)size != gpu_message_size(&message)) {
            text_replace(&link->failure, "reading them crashed");
            return GPU_ANSWER_FAILURE;
        }
        if (message.kind == GPU_MESSAGE_DEVICE) {
            add_device(&link->reading, &message);
        } else if (message.kind == GPU_MESSAGE_END) {
            link->reading.clock_s = message.clock_s;
            link->reading.cpu_s = message.cpu_s;
            link->reading.peak_bytes = message.peak_bytes;
            return GPU_ANSWER_READING;
        } else {
            message.failure[sizeof message.failure - 1] = '\0';
            text_replace(&link->failure, message.failure);
            return message.kind == GPU_MESSAGE_NO_DRIVER ? GPU_ANSWER_NO_DRIVER
                                                         : GPU_ANSWER_FAILURE;
        }
    }
}

void gpu_link_close(struct gpu_link *link)
{
    /* A fork of ours may hold the descriptor too. */
    shutdown(link->socket, SHUT_RDWR);
    descriptor_close(&link->socket);
    forget_reading(link);
    array_free(&link->reading.devices);
    free(link->failure);
}
