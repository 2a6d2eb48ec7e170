/* The command as a child process. It inherits exactly what runprof was given: descriptors, signal
 * mask and dispositions, limits, process group and terminal. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/resource.h>

#include "proc/base/error.h"

enum { EXIT_OWN_FAILURE = 125, EXIT_NOT_EXECUTABLE = 126, EXIT_NOT_FOUND = 127 };

/* What runprof had to change for itself, as it was before. */
struct inheritance {
    sigset_t mask;
    struct sigaction child_action;
    int outputs[2]; /* to take the place of standard output and error, or -1 */
};

struct job {
    pid_t pid;
    double start_s, end_s; /* on clock_now */
    int exec_failure;      /* errno, or 0 */
    atomic_bool ended;
    atomic_bool interrupted; /* it was sent a signal that asks it to stop */
    int status;              /* as wait gives it */
    struct rusage usage;
    /* Held to signal the job and to see its end, so that no signal goes to a reused pid. */
    pthread_mutex_t lock;
};

/* Call it first of all. Keeps our files off descriptors 0 to 2, and SIGPIPE and SIGXFSZ off us. */
void job_protect_self(struct inheritance *inheritance);
/* In a child that is about to exec. */
void job_restore_signals(const struct inheritance *inheritance);
/* Returns once the command has been executed, or has failed to be. */
MUST_CHECK struct error *job_launch(struct job *job, char *const *command, char *const *environment,
                                    const struct inheritance *inheritance);
/* Whether the job has ended. It stays a zombie, for the tree to read and reap. */
bool job_poll(struct job *job);
void job_signal(struct job *job, int signal);
/* Makes the main thread, which waits for signals, look round again. Safe in a signal handler. */
void job_wake_main_thread(void);

/* Ends runprof the way that `status` tells of: by the same signal, without a core, or exit code. */
_Noreturn void exit_with_status(int status);
