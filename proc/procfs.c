#include "proc/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <math.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proc/base/call_numbers.h"
#include "proc/base/clock.h"
#include "proc/base/file.h"
#include "proc/base/newer_calls.h"
#include "proc/base/text.h"

enum { READ_BYTES = 8192, TEXT_LIMIT_BYTES = 64 << 20 };

struct error *procfs_init(struct procfs *fs, const char *root)
{
    *fs = (struct procfs){
        .root = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC),
        .page_bytes = (double)sysconf(_SC_PAGESIZE),
        .ticks_per_s = (double)sysconf(_SC_CLK_TCK),
    };
    struct statfs kind;
    if (fs->root < 0 || fstatfs(fs->root, &kind) != 0)
        return error_errno("cannot open %s", root);
    fs->stand_in = kind.f_type != PROC_SUPER_MAGIC;
    /* The pids of another namespace would name strangers. */
    if (!fs->stand_in &&
        (procfs_read_link(fs, 0, "self") || strtol(fs->text.data, NULL, 10) != getpid())) {
        descriptor_close(&fs->root);
        return error_format("%s shows the processes of another pid namespace", root);
    }
    return NULL;
}

void procfs_deinit(struct procfs *fs)
{
    descriptor_close(&fs->root);
    buffer_deinit(&fs->text);
}

struct path {
    char text[PATH_MAX + 64];
};

static const char *locate(struct path *path, struct task_id task, const char *name)
{
    if (!task.pid)
        return name;
    if (task.tid)
        snprintf(path->text, sizeof path->text, "%d/task/%d/%s", task.pid, task.tid, name);
    else
        snprintf(path->text, sizeof path->text, "%d/%s", task.pid, name);
    return path->text;
}

static void mark_blocking_call(struct procfs *fs)
{
    atomic_fetch_add_explicit(&fs->blocking_calls, 1, memory_order_relaxed);
}

static int read_text(struct procfs *fs, int descriptor, bool until_empty)
{
    for (;;) {
        char *end = buffer_reserve(&fs->text, READ_BYTES);
        mark_blocking_call(fs);
        ssize_t count = pread(descriptor, end, READ_BYTES, (off_t)fs->text.length);
        mark_blocking_call(fs);
        if (count < 0)
            return errno;
        buffer_truncate(&fs->text, fs->text.length + (size_t)count);
        if (count == 0 || (!until_empty && count < READ_BYTES / 2))
            return 0;
        if (fs->text.length > TEXT_LIMIT_BYTES)
            return EFBIG;
    }
}

static int read_file(struct procfs *fs, struct task_id task, const char *name,
                     struct kept_file *kept, bool until_empty)
{
    buffer_truncate(&fs->text, 0);
    if (kept && kept->descriptor_plus_one)
        return read_text(fs, kept->descriptor_plus_one - 1, until_empty);
    struct path path;
    mark_blocking_call(fs);
    int descriptor = openat(fs->root, locate(&path, task, name), O_RDONLY | O_CLOEXEC);
    mark_blocking_call(fs);
    if (descriptor < 0)
        return errno;
    int code = read_text(fs, descriptor, until_empty);
    if (!code && kept && fs->kept < fs->keep_limit) {
        kept->descriptor_plus_one = descriptor + 1;
        fs->kept++;
    } else {
        close(descriptor);
    }
    return code;
}

int procfs_read(struct procfs *fs, struct task_id task, const char *name, struct kept_file *kept)
{
    return read_file(fs, task, name, kept, false);
}

int procfs_read_list(struct procfs *fs, struct task_id task, const char *name,
                     struct kept_file *kept)
{
    return read_file(fs, task, name, kept, true);
}

void procfs_release(struct procfs *fs, struct kept_file *kept)
{
    if (kept->descriptor_plus_one) {
        close(kept->descriptor_plus_one - 1);
        kept->descriptor_plus_one = 0;
        fs->kept--;
    }
}

ssize_t procfs_read_at(struct procfs *fs, int descriptor, void *out, size_t length, uint64_t offset)
{
    mark_blocking_call(fs);
    ssize_t count = pread(descriptor, out, length, (off_t)offset);
    mark_blocking_call(fs);
    return count;
}

int procfs_control(struct procfs *fs, int descriptor, unsigned long request, void *argument)
{
    mark_blocking_call(fs);
    int result = ioctl(descriptor, request, argument);
    mark_blocking_call(fs);
    return result;
}

int procfs_read_link(struct procfs *fs, pid_t pid, const char *name)
{
    struct path path;
    buffer_truncate(&fs->text, 0);
    char *target = buffer_reserve(&fs->text, PATH_MAX);
    mark_blocking_call(fs);
    ssize_t length =
        readlinkat(fs->root, locate(&path, whole_process(pid), name), target, PATH_MAX);
    mark_blocking_call(fs);
    if (length < 0)
        return errno;
    buffer_truncate(&fs->text, (size_t)length);
    return 0;
}

/* Where statx is missing. stat would ask the file's server, and make NFS flush the job's writes. */
static mode_t link_type_by_name(struct procfs *fs, pid_t pid, const char *name)
{
    if (procfs_read_link(fs, pid, name) != 0)
        return (mode_t)-1;
    const char *target = fs->text.data;
    if (*target != '/')
        return S_IFIFO;
    return text_after(target, "/dev/") && !text_after(target, "/dev/shm/") ? S_IFCHR : S_IFREG;
}

mode_t procfs_link_type(struct procfs *fs, pid_t pid, const char *name)
{
    struct path path;
    struct file_status status;
    mark_blocking_call(fs);
    bool is_known = file_status_cached(fs->root, locate(&path, whole_process(pid), name), &status);
    mark_blocking_call(fs);
    if (is_known)
        return status.mode & S_IFMT;
    return errno == ENOSYS || errno == EPERM ? link_type_by_name(fs, pid, name) : (mode_t)-1;
}

int procfs_open_regular(struct procfs *fs, pid_t pid, const char *name)
{
    struct path path;
    struct stat status;
    const char *located = locate(&path, whole_process(pid), name);
    int descriptor = -1;
    mark_blocking_call(fs);
    /* Merely opening a device can disturb it. */
    if (fstatat(fs->root, located, &status, 0) == 0 && S_ISREG(status.st_mode))
        descriptor = openat(fs->root, located, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    mark_blocking_call(fs);
    return descriptor;
}

DIR *procfs_open_folder(const struct procfs *fs, const char *name)
{
    int descriptor = openat(fs->root, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    DIR *directory = fdopendir(descriptor);
    if (!directory) {
        descriptor_close(&descriptor);
        errno = ENOMEM;
    }
    return directory;
}

/* Appends the names in a folder that are numbers above 0. */
static int list_numbers(struct procfs *fs, const char *folder, pid_array *out)
{
    DIR *directory = procfs_open_folder(fs, folder);
    if (!directory)
        return errno;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
            *array_push(out) = (pid_t)strtol(entry->d_name, NULL, 10);
    closedir(directory);
    return 0;
}

int procfs_list_tasks(struct procfs *fs, pid_t pid, pid_array *out)
{
    struct path path;
    return list_numbers(fs, pid ? locate(&path, whole_process(pid), "task") : ".", out);
}

int procfs_list_descriptors(struct procfs *fs, pid_t pid, pid_array *out)
{
    struct path path;
    return list_numbers(fs, locate(&path, whole_process(pid), "fd"), out);
}

int procfs_list_children(struct procfs *fs, struct task_id thread, struct kept_file *kept,
                         pid_array *out)
{
    int code = procfs_read_list(fs, thread, "children", kept);
    if (code)
        return code;
    char *next = fs->text.data;
    for (long pid; (pid = strtol(next, &next, 10)) > 0;)
        *array_push(out) = (pid_t)pid;
    return 0;
}

enum process_clock { TICKS_IN_ALL, TICKS_IN_USER_CODE, SCHEDULER_CLOCK };

static double read_process_clock(pid_t pid, enum process_clock which)
{
    /* The kernel's encoding of a process's clock. clock_getcpuclockid gives the same number, at
     * the price of a second system call. */
    enum { PID_SHIFT = 3 };
    return clock_seconds((clockid_t)((~(unsigned)pid << PID_SHIFT) | which));
}

double procfs_cpu_clock(pid_t pid)
{
    return read_process_clock(pid, SCHEDULER_CLOCK);
}

double procfs_user_share(pid_t pid)
{
    double user_s = read_process_clock(pid, TICKS_IN_USER_CODE);
    double all_s = read_process_clock(pid, TICKS_IN_ALL);
    /* As getrusage has it for a process that no tick has found running. */
    return all_s == 0 ? 1 : user_s / all_s;
}

/* A child with no exit signal tries them first. */
bool procfs_filter_spares(const long *numbers, size_t count)
{
    if (prctl(PR_GET_SECCOMP) == 0)
        return true;
    int status = 0;
    pid_t pid = (pid_t)syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (pid == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        for (size_t i = 0; i < count; i++)
            syscall(numbers[i], 0, 0, 0, 0, 0, 0);
        syscall(SYS_exit_group, 0);
    }
    return pid > 0 && waitpid(pid, &status, __WALL) == pid && status == 0;
}

long procfs_count_filters(struct procfs *fs, pid_t pid)
{
    static const char count[] = "\nSeccomp_filters:";
    if (procfs_read(fs, whole_process(pid), "status", NULL) != 0)
        return 0;
    const char *status = buffer_text(&fs->text), *line = strstr(status, count);
    /* Before Linux 5.9 it shows only whether there are any. */
    return line ? strtol(line + strlen(count), NULL, 10) : strstr(status, "\nSeccomp:\t2") != NULL;
}

static bool spares_caller(enum call_trial *trial, long number)
{
    if (*trial == CALL_UNTRIED)
        *trial = procfs_filter_spares(&number, 1) ? CALL_SPARES : CALL_KILLS;
    return *trial == CALL_SPARES;
}

int procfs_share_memory(struct procfs *fs, pid_t a, pid_t b)
{
    enum { COMPARE_MEMORY = 1 }; /* KCMP_VM, which old headers lack */
    if (fs->stand_in || !spares_caller(&fs->kcmp_trial, SYS_kcmp))
        return -1;
    mark_blocking_call(fs);
    long order = syscall(SYS_kcmp, a, b, COMPARE_MEMORY, 0, 0);
    mark_blocking_call(fs);
    return order < 0 ? -1 : order == 0;
}

ssize_t procfs_read_memory(struct procfs *fs, pid_t pid, uint64_t address, void *out, size_t length)
{
    return procfs_read_pieces(fs, pid, &(struct iovec){out, length},
                              &(struct iovec){(void *)address, length}, 1);
}

bool procfs_may_read_memory(struct procfs *fs)
{
    return spares_caller(&fs->process_vm_readv_trial, SYS_process_vm_readv);
}

bool procfs_may_make_socket(struct procfs *fs)
{
    return spares_caller(&fs->socket_trial, SYS_socket);
}

ssize_t procfs_read_pieces(struct procfs *fs, pid_t pid, const struct iovec *local,
                           const struct iovec *remote, size_t count)
{
    if (!procfs_may_read_memory(fs))
        return -EPERM;
    mark_blocking_call(fs);
    ssize_t copied = process_vm_readv(pid, local, count, remote, count, 0);
    mark_blocking_call(fs);
    return copied < 0 ? -errno : copied;
}

char *procfs_descriptor_path(int descriptor)
{
    return text_format("/proc/%d/fd/%d", getpid(), descriptor);
}

const char *procfs_own_program(void)
{
    return "/proc/self/exe";
}

char *procfs_installed_path(const char *relative)
{
    AUTO_FREE char *program = realpath(procfs_own_program(), NULL);
    AUTO_FREE char *bin = file_directory(program ? program : program_invocation_name);
    AUTO_FREE char *prefix = file_directory(bin);
    return text_format("%s/%s", prefix, relative);
}
