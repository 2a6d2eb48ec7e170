#include "sampler/launch/detach.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proc/base/file.h"
#include "sampler/launch/signals.h"

enum { HIGHEST_INHERITED = 1024 };

static int to_front = -1;
static pid_t front;

static _Noreturn void stand_in_front(pid_t back, int from_back, char **argv)
{
    struct group_signal_probe probe;
    group_signal_probe_start(&probe, argv);
    int status = 0;
    /* The fork has left our group, so it gets a signal only from us, and passes every one on. */
    while (read(from_back, &status, sizeof status) != sizeof status &&
           waitpid(back, &status, WNOHANG) <= 0) {
        bool to_group;
        int signal = signals_next(&probe, &to_group);
        if (signal && !to_group)
            kill(back, signal);
    }
    group_signal_probe_stop(&probe);
    exit_with_status(status);
}

struct error *detach_split(char **argv)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return error_errno("cannot detach");
    signals_block();
    front = getpid();
    pid_t back = fork();
    if (back < 0)
        return error_errno("cannot detach");
    if (back > 0) {
        close(ends[1]);
        stand_in_front(back, ends[0], argv);
    }
    close(ends[0]);
    to_front = ends[1];
    return NULL;
}

void detach_leave_group(void)
{
    setsid();
}

void detach_release(int status)
{
    if (to_front < 0)
        return;
    AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    /* All of our own descriptors close on exec. The numbers stay taken, for the other threads'
     * sake. */
    for (int descriptor = 0; descriptor < HIGHEST_INHERITED; descriptor++)
        if (fcntl(descriptor, F_GETFD) == 0)
            dup2(nothing, descriptor);
    file_write_all(to_front, &status, sizeof status);
    descriptor_close(&to_front);
    if (getppid() == front)
        kill(front, SIGCHLD);
}
