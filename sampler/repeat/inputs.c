#include "sampler/repeat/inputs.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proc/base/file.h"
#include "proc/base/text.h"
#include "proc/base/units.h"

#define WARNING_CODE "shared-input"

static struct short_text own_path(int descriptor)
{
    return short_text_format("/proc/self/fd/%d", descriptor);
}

static int bytes_waiting(int descriptor)
{
    int count;
    return ioctl(descriptor, FIONREAD, &count) == 0 ? count : 0;
}

static bool is_used_up(int descriptor)
{
    struct pollfd end = {descriptor, POLLRDHUP};
    return poll(&end, 1, 0) > 0 && !bytes_waiting(descriptor);
}

static void add_pipe(struct inputs *inputs, int descriptor)
{
    if (inputs->notifier < 0 && inputs->may_use_notifier)
        inputs->notifier = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    *array_push(&inputs->pipes) = (struct input_pipe){
        descriptor, inotify_add_watch(inputs->notifier, own_path(descriptor).text, IN_ACCESS),
        bytes_waiting(descriptor)};
}

static void consider(struct inputs *inputs, int descriptor)
{
    struct stat status;
    if (fcntl(descriptor, F_GETFD) != 0 || fstat(descriptor, &status) != 0)
        return;
    bool is_stdin = descriptor == STDIN_FILENO;
    if (!is_stdin && (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY)
        return;
    if (S_ISREG(status.st_mode)) {
        off_t start = lseek(descriptor, 0, SEEK_CUR);
        /* An empty one may be there for its lock, which would not pass to a new descriptor. */
        if (start >= 0 && (is_stdin || start < status.st_size))
            *array_push(&inputs->files) = (struct input_file){descriptor, start};
    } else if ((S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) && !is_used_up(descriptor)) {
        add_pipe(inputs, descriptor);
    }
}

void inputs_find(struct inputs *inputs)
{
    inputs->notifier = -1;
    consider(inputs, STDIN_FILENO);
    DIR *listing = opendir("/proc/self/fd");
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        long descriptor = strtol(entry->d_name, NULL, 10);
        if (descriptor > STDERR_FILENO)
            consider(inputs, (int)descriptor);
    }
    closedir(listing);
}

/* The caller may be reading the same file meanwhile, so its place is moved only as a last resort.
 */
void inputs_rewind(const struct inputs *inputs)
{
    array_each (file, &inputs->files) {
        int flags = fcntl(file->descriptor, F_GETFL) & (O_ACCMODE | O_APPEND | O_DIRECT);
        AUTO_CLOSE int own = open(own_path(file->descriptor).text, flags | O_CLOEXEC);
        if (own >= 0)
            dup2(own, file->descriptor);
        lseek(file->descriptor, file->start, SEEK_SET);
    }
}

static struct short_text name_of(const struct input_pipe *pipe)
{
    return pipe->descriptor == STDIN_FILENO ? short_text_format("standard input")
                                            : short_text_format("/dev/fd/%d", pipe->descriptor);
}

static void note_read(struct inputs *inputs, struct input_pipe *pipe, bool by_run)
{
    if (by_run)
        pipe->read_by_run = true;
    else if (pipe->descriptor == STDIN_FILENO)
        cautions_add(inputs->cautions, WARNING_CODE,
                     "a hook read from the pipe on standard input, so no run gets that part");
}

/* A writer may refill a pipe, so its level shows only some reads. */
static void look_for_reads(struct inputs *inputs, bool by_run)
{
    struct inotify_event event;
    while (read(inputs->notifier, &event, sizeof event) > 0)
        array_each (pipe, &inputs->pipes)
            if (pipe->watch == event.wd && (event.mask & IN_ACCESS))
                note_read(inputs, pipe, by_run);
    array_each (pipe, &inputs->pipes) {
        int waiting = bytes_waiting(pipe->descriptor);
        if (waiting < pipe->waiting_bytes)
            note_read(inputs, pipe, by_run);
        pipe->waiting_bytes = waiting;
    }
}

static bool names_descriptor(const text_array *command, int descriptor)
{
    array_each (word, command)
        for (const char *at = strstr(*word, "/fd/"); at; at = strstr(at + 1, "/fd/"))
            if (strtol(at + strlen("/fd/"), NULL, 10) == descriptor)
                return true;
    return false;
}

static bool can_give_input(struct inputs *inputs, struct input_pipe *pipe,
                           const text_array *command)
{
    bool wanted = pipe->descriptor == STDIN_FILENO || names_descriptor(command, pipe->descriptor);
    pipe->was_named |= wanted;
    if (!pipe->read_by_run)
        return true;
    bool used_up = is_used_up(pipe->descriptor);
    if (wanted && used_up && !inputs->must_go_on) {
        if (!pipe->reported)
            error_report(error_format(
                "%s is a pipe that an earlier run used up, so the other runs are skipped. Save it "
                "to a file, and give %s",
                name_of(pipe).text, pipe->descriptor == STDIN_FILENO ? "< FILE" : "its name"));
        pipe->reported = true;
        return false;
    }
    /* A launcher passes even a redirected file on through a pipe. */
    const char *advice = inputs->must_go_on ? "have the command open a file" : "give a file";
    /* One that is never named and never ends is not input: make hands out its job slots so. */
    if (wanted || (used_up && !pipe->was_named))
        cautions_add(inputs->cautions, WARNING_CODE,
                     "%s is a pipe, and each run gets only what the earlier ones left of it. For "
                     "the same input every time, %s",
                     name_of(pipe).text, advice);
    return true;
}

/* Whether its other end comes back for the next run cannot be known. */
static void check_fifos(struct inputs *inputs, const text_array *command)
{
    AUTO_TEXTS text_array fifos = {0};
    array_each (word, command) {
        const char *path =
            strchr(*word, '=') && !file_exists(*word) ? strchr(*word, '=') + 1 : *word;
        struct stat status;
        bool is_descriptor = text_after(path, "/dev/std") || strstr(path, "/fd/");
        if (!is_descriptor && stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
            *array_push(&fifos) = text_copy(path);
    }
    size_t number;
    array_each (path, &fifos)
        if (names_find(&inputs->fifos, *path, &number))
            cautions_add(inputs->cautions, WARNING_CODE,
                         "%s is a named pipe, so this run will wait unless its other end is opened "
                         "again. Do that in --prepare, or give a file",
                         *path);
    array_each (path, &fifos)
        names_intern(&inputs->fifos, *path);
}

bool inputs_before_run(struct inputs *inputs, const text_array *command)
{
    look_for_reads(inputs, false);
    array_each (pipe, &inputs->pipes)
        if (!can_give_input(inputs, pipe, command))
            return false;
    if (!inputs->has_prepare)
        check_fifos(inputs, command);
    return true;
}

void inputs_after_run(struct inputs *inputs)
{
    look_for_reads(inputs, true);
}
