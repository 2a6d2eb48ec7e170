#include "sampler/jit/sweeper.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "proc/base/file.h"
#include "proc/base/private.h"
#include "proc/base/text.h"
#include "sampler/jit/leftovers.h"
#include "sampler/launch/helper.h"
#include "unwind/jit_notes.h"

enum { ROUND_MS = 1000, FINISH_TIMEOUT_MS = 3000, NOTE_LIMIT_BYTES = 16 << 20 };
/* For which an ended program's files are kept, so that a sampler that is behind can read them. */
#define GRACE_S 60.0

struct noted {
    char *path;
    struct leftovers leftovers;
    double ended_unix_s; /* 0 while it runs */
};

struct sweep {
    const char *folder;
    bool is_read; /* runprof may still want the files */
    ARRAY(struct noted) programs;
};

/* Renamed, a note keeps its lock and is not taken again. */
static void take_note(struct sweep *sweep, const char *name)
{
    AUTO_FREE char *old = text_format("%s/%s", sweep->folder, name);
    char *path = text_format("%s/taken-%s", sweep->folder, name);
    AUTO_BUFFER struct buffer note = {0};
    AUTO_ERROR struct error *error = file_read(old, NOTE_LIMIT_BYTES, &note);
    struct stat status;
    if (error || stat(old, &status) != 0 || rename(old, path) != 0) {
        free(path);
        return;
    }
    struct noted *program = array_push(&sweep->programs);
    program->path = path;
    leftovers_init(&program->leftovers, cursor_over(note.data, note.length),
                   (double)status.st_mtime);
}

static void take_notes(struct sweep *sweep)
{
    DIR *listing = opendir(sweep->folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (text_after(entry->d_name, JIT_NOTE_PREFIX))
            take_note(sweep, entry->d_name);
    closedir(listing);
}

/* Where locks do not work, or the job has removed the note, a program is taken to last as long as
 * runprof does. */
static bool is_running(const struct sweep *sweep, const struct noted *program)
{
    AUTO_CLOSE int descriptor = open(program->path, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0 && flock(descriptor, LOCK_SH | LOCK_NB) == 0)
        return false;
    return errno == EWOULDBLOCK || sweep->is_read;
}

/* Returns whether that was the last of it. */
static bool attend(const struct sweep *sweep, struct noted *program)
{
    if (!program->ended_unix_s && is_running(sweep, program)) {
        leftovers_follow(&program->leftovers);
        return false;
    }
    double now_unix_s = clock_seconds(CLOCK_REALTIME);
    if (!program->ended_unix_s) {
        program->ended_unix_s = now_unix_s;
        leftovers_remove_logs(&program->leftovers);
    }
    if (sweep->is_read && now_unix_s - program->ended_unix_s < GRACE_S)
        return false;
    leftovers_remove_names(&program->leftovers, sweep->folder, program->ended_unix_s);
    leftovers_deinit(&program->leftovers);
    unlink(program->path);
    free(program->path);
    return true;
}

static void go_round(struct sweep *sweep)
{
    take_notes(sweep);
    size_t kept = 0;
    array_each (program, &sweep->programs)
        if (!attend(sweep, program))
            sweep->programs.items[kept++] = *program;
    sweep->programs.count = kept;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

static _Noreturn void serve(const char *folder, int socket)
{
    enum { DESCRIPTORS = 8 };
    struct sweep sweep = {folder, .is_read = true};
    helper_close_all_but(&socket, 1);
    setsid();
    if (chdir("/") != 0)
        _exit(1);
    while (sweep.is_read) {
        sweep.is_read = poll(&(struct pollfd){socket, POLLIN}, 1, ROUND_MS) != 1;
        go_round(&sweep);
    }
    if (sweep.programs.count)
        send(socket, "", 1, MSG_NOSIGNAL);
    while (sweep.programs.count) {
        poll(NULL, 0, ROUND_MS);
        go_round(&sweep);
    }
    nftw(folder, remove_entry, DESCRIPTORS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    _exit(0);
}

struct error *sweeper_start(struct sweeper *sweeper, char **argv)
{
    AUTO_FREE char *parent = NULL;
    TRY(private_temporary(&parent));
    AUTO_FREE char *folder = text_format("%s/jit-XXXXXX", parent);
    int ends[2] = {-1, -1};
    if (!mkdtemp(folder))
        return error_errno("cannot create a folder in %s", parent);
    pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0
                    ? helper_fork("jit-sweeper", argv)
                    : -1;
    if (pid == 0) {
        close(ends[0]);
        serve(folder, ends[1]);
    }
    struct error *error = pid < 0 ? error_errno("cannot start a process") : NULL;
    descriptor_close(&ends[1]);
    if (error) {
        descriptor_close(&ends[0]);
        rmdir(folder);
        return error;
    }
    *sweeper = (struct sweeper){pid, ends[0], text_copy(folder)};
    return NULL;
}

void sweeper_finish(struct sweeper *sweeper)
{
    if (!sweeper->pid)
        return;
    char stays;
    shutdown(sweeper->socket, SHUT_WR);
    if (poll(&(struct pollfd){sweeper->socket, POLLIN}, 1, FINISH_TIMEOUT_MS) == 1 &&
        recv(sweeper->socket, &stays, 1, 0) == 0)
        waitpid(sweeper->pid, NULL, __WALL);
    descriptor_close(&sweeper->socket);
    sweeper->pid = 0;
}
