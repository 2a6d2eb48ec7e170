#include "sampler/launch/job.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "proc/base/file.h"

void job_protect_self(struct inheritance *inheritance)
{
    /* These placeholders close on exec, so the job finds the same descriptors closed. */
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            open("/", O_PATH | O_CLOEXEC);
    inheritance->outputs[0] = inheritance->outputs[1] = -1;
    sigset_t harmless;
    sigemptyset(&harmless);
    sigaddset(&harmless, SIGPIPE);
    sigaddset(&harmless, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &harmless, &inheritance->mask);
    /* Were it left ignored, the kernel would discard the job's status and usage. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inheritance->child_action);
}

void job_restore_signals(const struct inheritance *inheritance)
{
    sigaction(SIGCHLD, &inheritance->child_action, NULL);
    sigprocmask(SIG_SETMASK, &inheritance->mask, NULL);
}

static _Noreturn void become_command(char *const *command, char *const *environment,
                                     const struct inheritance *inheritance, int report)
{
    for (int i = 0; i < 2; i++)
        if (inheritance->outputs[i] >= 0)
            dup2(inheritance->outputs[i], STDOUT_FILENO + i);
    job_restore_signals(inheritance);
    execvpe(command[0], command, environment);
    int code = errno;
    file_write_all(report, &code, sizeof code);
    _exit(code == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE);
}

struct error *job_launch(struct job *job, char *const *command, char *const *environment,
                         const struct inheritance *inheritance)
{
    *job = (struct job){.lock = PTHREAD_MUTEX_INITIALIZER};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_errno("cannot start %s", command[0]);
    AUTO_CLOSE int reading = ends[0];
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    job->start_s = clock_now();
    /* Not vfork: the child would inherit all of our resident size as its ru_maxrss. */
    job->pid = fork();
    if (job->pid == 0)
        become_command(command, environment, inheritance, ends[1]);
    descriptor_close(&ends[1]);
    if (job->pid < 0)
        return error_errno("cannot start %s", command[0]);
    while (read(reading, &job->exec_failure, sizeof job->exec_failure) < 0 && errno == EINTR) {
    }
    return NULL;
}

bool job_poll(struct job *job)
{
    pthread_mutex_lock(&job->lock);
    siginfo_t info = {0};
    /* The system call, unlike its wrapper, gives the usage without reaping. */
    if (!job->ended &&
        syscall(SYS_waitid, P_PID, job->pid, &info, WEXITED | WNOHANG | WNOWAIT, &job->usage) ==
            0 &&
        info.si_pid) {
        job->end_s = clock_now();
        job->status = info.si_code == CLD_EXITED ? W_EXITCODE(info.si_status, 0) : info.si_status;
        job->ended = true;
    }
    pthread_mutex_unlock(&job->lock);
    return job->ended;
}

void job_signal(struct job *job, int signal)
{
    pthread_mutex_lock(&job->lock);
    if (!job->ended)
        kill(job->pid, signal);
    pthread_mutex_unlock(&job->lock);
}

void job_wake_main_thread(void)
{
    syscall(SYS_tgkill, getpid(), getpid(), SIGCHLD);
}

void exit_with_status(int status)
{
    if (WIFSIGNALED(status)) {
        int number = WTERMSIG(status);
        sigset_t only;
        sigemptyset(&only);
        sigaddset(&only, number);
        /* A limit of 0 does not stop a core that is piped to a program. */
        prctl(PR_SET_DUMPABLE, 0);
        signal(number, SIG_DFL);
        pthread_sigmask(SIG_UNBLOCK, &only, NULL);
        raise(number);
        _exit(128 + number);
    }
    _exit(WEXITSTATUS(status));
}
