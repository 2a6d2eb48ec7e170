#include "sampler/launch/late_writer.h"

#include <signal.h>
#include <unistd.h>

#include "sampler/launch/helper.h"

void late_writer_start(const struct journal_rest *rest, char **argv)
{
    if (!rest->bytes.length || helper_fork("journal-writer", argv) != 0)
        return;
    /* Other threads held locks at the fork, so only system calls are safe here. */
    helper_close_all_but(&rest->descriptor, 1);
    setsid();
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (size_t done = 0; done < rest->bytes.length;) {
        ssize_t count = pwrite(rest->descriptor, rest->bytes.data + done, rest->bytes.length - done,
                               rest->offset + (off_t)done);
        if (count <= 0)
            _exit(1);
        done += (size_t)count;
    }
    _exit(0);
}
