#include "sampler/output/first_finding.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proc/base/buffer.h"
#include "proc/base/clock.h"
#include "proc/base/file.h"
#include "proc/base/text.h"
#include "proc/procfs.h"
#include "writer/json.h"

/* The job is over, but its allocation is still being paid for. */
#define PATIENCE_S 10.0

/* Returns its pid, or -1. */
static pid_t start_report(const char *recording, int output)
{
    AUTO_FREE char *program = procfs_installed_path("bin/runprof-analyze");
    char *arguments[] = {program, "report", "--format=json", "--", (char *)recording, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t pid;
    int failure = posix_spawn(&pid, program, &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return failure ? -1 : pid;
}

/* False if the end did not come in time. */
static bool read_to_end(int descriptor, struct buffer *out)
{
    double deadline_s = clock_now() + PATIENCE_S;
    for (;;) {
        int left_ms = (int)(1000 * (deadline_s - clock_now()));
        int ready = left_ms > 0 ? poll(&(struct pollfd){descriptor, POLLIN}, 1, left_ms) : 0;
        if (ready < 0 && errno == EINTR)
            continue;
        char bytes[4096];
        ssize_t length = ready > 0 ? read(descriptor, bytes, sizeof bytes) : -1;
        if (length <= 0)
            return length == 0;
        buffer_append(out, bytes, (size_t)length);
    }
}

char *first_finding(const char *recording)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return NULL;
    AUTO_CLOSE int input = ends[0];
    pid_t pid = start_report(recording, ends[1]);
    close(ends[1]);
    if (pid < 0)
        return NULL;
    AUTO_BUFFER struct buffer text = {0};
    if (!read_to_end(input, &text)) {
        /* It may be stuck in the store, so it is not waited for. */
        kill(pid, SIGKILL);
        return NULL;
    }
    waitpid(pid, NULL, 0);
    AUTO_JSON json_t *report = json_loads(buffer_text(&text), 0, NULL);
    const json_t *first = json_array_get(json_object_get(report, "findings"), 0);
    return first ? text_copy(json_text_at(first, "message")) : NULL;
}
