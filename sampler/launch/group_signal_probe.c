#include "sampler/launch/group_signal_probe.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proc/base/file.h"
#include "sampler/launch/helper.h"

enum { GRACE_NS = 50 * 1000 * 1000, ANSWER_TIMEOUT_MS = 2000 };

static _Noreturn void serve(int socket)
{
    sigset_t set;
    for (int signal; recv(socket, &signal, sizeof signal, 0) == sizeof signal;) {
        sigemptyset(&set);
        sigaddset(&set, signal);
        int seen = sigtimedwait(&set, NULL, &(struct timespec){0, GRACE_NS});
        send(socket, &seen, sizeof seen, MSG_NOSIGNAL);
    }
    _exit(0);
}

void group_signal_probe_start(struct group_signal_probe *probe, char **argv)
{
    int ends[2];
    *probe = (struct group_signal_probe){.socket = -1};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    pid_t pid = helper_fork("signal-witness", argv);
    if (pid == 0) {
        close(ends[0]);
        serve(ends[1]);
    }
    close(ends[1]);
    *probe = (struct group_signal_probe){pid > 0 ? pid : 0, ends[0]};
}

bool group_signal_probe_saw(struct group_signal_probe *probe, int signal)
{
    int seen = 0;
    struct pollfd answer = {.fd = probe->socket, .events = POLLIN};
    if (!probe->pid || send(probe->socket, &signal, sizeof signal, MSG_NOSIGNAL) < 0)
        return false;
    /* A late answer would be taken for the next question's, so a slow probe is dismissed. */
    if (poll(&answer, 1, ANSWER_TIMEOUT_MS) != 1 || recv(probe->socket, &seen, sizeof seen, 0) <= 0)
        group_signal_probe_stop(probe);
    return seen == signal;
}

void group_signal_probe_stop(struct group_signal_probe *probe)
{
    descriptor_close(&probe->socket);
    if (probe->pid) {
        kill(probe->pid, SIGKILL);
        waitpid(probe->pid, NULL, __WALL);
    }
    probe->pid = 0;
}
