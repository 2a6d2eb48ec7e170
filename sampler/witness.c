#include "sampler/witness.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proc/base/file.h"
#include "sampler/helper.h"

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

void witness_start(struct witness *witness, char **argv)
{
    int ends[2];
    *witness = (struct witness){.socket = -1};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    pid_t pid = helper_fork("signal-witness", argv);
    if (pid == 0) {
        close(ends[0]);
        serve(ends[1]);
    }
    close(ends[1]);
    *witness = (struct witness){pid > 0 ? pid : 0, ends[0]};
}

bool witness_saw(struct witness *witness, int signal)
{
    int seen = 0;
    struct pollfd answer = {.fd = witness->socket, .events = POLLIN};
    if (!witness->pid || send(witness->socket, &signal, sizeof signal, MSG_NOSIGNAL) < 0)
        return false;
    /* A late answer would be taken for the next question's, so a slow witness is dismissed. */
    if (poll(&answer, 1, ANSWER_TIMEOUT_MS) != 1 ||
        recv(witness->socket, &seen, sizeof seen, 0) <= 0)
        witness_stop(witness);
    return seen == signal;
}

void witness_stop(struct witness *witness)
{
    descriptor_close(&witness->socket);
    if (witness->pid) {
        kill(witness->pid, SIGKILL);
        waitpid(witness->pid, NULL, __WALL);
    }
    witness->pid = 0;
}
