#include "sampler/launch/helper.h"

#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HIGHEST_INHERITED = 1024 };

pid_t helper_fork(const char *name, char **argv)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    /* With no exit signal. */
    pid_t pid = (pid_t)syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (pid != 0) {
        sigprocmask(SIG_SETMASK, &before, NULL);
        return pid;
    }
    prctl(PR_SET_NAME, name);
    for (; *argv; argv++)
        memset(*argv, 0, strlen(*argv));
    return 0;
}

void helper_close_all_but(const int *kept, size_t count)
{
    for (int descriptor = 0; descriptor < HIGHEST_INHERITED; descriptor++) {
        bool keep = false;
        for (size_t i = 0; i < count; i++)
            keep |= kept[i] == descriptor;
        if (!keep)
            close(descriptor);
    }
}

void helper_reap_ended(void)
{
    while (waitpid(-1, NULL, WNOHANG | __WCLONE) > 0) {
    }
}
