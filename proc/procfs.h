/* Access to /proc, or to a folder that stands in for it.
 *
 * Processes vanish and refuse reads as a matter of course, so these functions return 0 or an errno
 * value, not an error with a message. One thread at a time may use a `struct procfs`. */
#pragma once

#include <dirent.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

#include "proc/base/array.h"
#include "proc/base/buffer.h"
#include "proc/base/error.h"

/* Whether a seccomp filter lets us live after a system call. */
enum call_trial { CALL_UNTRIED, CALL_SPARES, CALL_KILLS };

struct procfs {
    int root;
    bool stand_in;
    enum call_trial kcmp_trial, process_vm_readv_trial, socket_trial;
    size_t kept, keep_limit; /* descriptors held open between reads */
    double page_bytes, ticks_per_s;
    struct buffer text; /* what the last read gave */
    /* Odd during a call that a stuck process can block, so that another thread can tell. */
    atomic_uint blocking_calls;
};

/* A whole process, or with `tid` one of its threads. Pid 0 means the machine's own files. */
struct task_id {
    pid_t pid, tid;
};

static inline struct task_id whole_process(pid_t pid)
{
    return (struct task_id){pid, 0};
}

/* A descriptor kept between reads; zeroed means closed. It stays bound to the process that it was
 * opened for, even if the pid is used again. */
struct kept_file {
    int descriptor_plus_one;
};

typedef ARRAY(pid_t) pid_array;

/* The root stays unusable after a failure: every read then fails. */
MUST_CHECK struct error *procfs_init(struct procfs *fs, const char *root);
void procfs_deinit(struct procfs *fs);

/* Reads a file that the kernel writes in one piece into `fs->text`. `kept` may be NULL. */
int procfs_read(struct procfs *fs, struct task_id task, const char *name, struct kept_file *kept);
/* The same for a file that comes a page at a time, such as `children` or `maps`. */
int procfs_read_list(struct procfs *fs, struct task_id task, const char *name,
                     struct kept_file *kept);
void procfs_release(struct procfs *fs, struct kept_file *kept);
/* pread and ioctl, for a file of /proc on which a stuck process can block them. */
ssize_t procfs_read_at(struct procfs *fs, int descriptor, void *out, size_t length,
                       uint64_t offset);
int procfs_control(struct procfs *fs, int descriptor, unsigned long request, void *argument);

/* Reads a link's target into `fs->text`. */
int procfs_read_link(struct procfs *fs, pid_t pid, const char *name);
/* The S_IFMT bits of what such a link leads to, without asking its file system; -1 on failure. */
mode_t procfs_link_type(struct procfs *fs, pid_t pid, const char *name);
/* A read-only descriptor for a regular file behind a link such as `exe` or `root/...`, or -1. */
int procfs_open_regular(struct procfs *fs, pid_t pid, const char *name);
/* A folder beneath the root, for `readdir`; or NULL, with errno set. */
DIR *procfs_open_folder(const struct procfs *fs, const char *name);
/* Appends a process's threads, or for pid 0 the machine's processes. */
int procfs_list_tasks(struct procfs *fs, pid_t pid, pid_array *out);
/* Appends the numbers of a process's open descriptors, but for 0. */
int procfs_list_descriptors(struct procfs *fs, pid_t pid, pid_array *out);
/* Appends the children that one thread has made or adopted. */
int procfs_list_children(struct procfs *fs, struct task_id thread, struct kept_file *kept,
                         pid_array *out);

/* The CPU time of a process, to the nanosecond and without privilege. NAN once it is reaped. */
double procfs_cpu_clock(pid_t pid);
/* The part of that time, 0 to 1, which the kernel counts as the program's own code. */
double procfs_user_share(pid_t pid);
/* 1 if two processes use one address space, 0 if not, -1 if the kernel will not say. */
int procfs_share_memory(struct procfs *fs, pid_t a, pid_t b);
/* Copies from another process without stopping it. Returns the bytes copied, or -errno. */
ssize_t procfs_read_memory(struct procfs *fs, pid_t pid, uint64_t address, void *out,
                           size_t length);

ssize_t procfs_read_pieces(struct procfs *fs, pid_t pid, const struct iovec *local,
                           const struct iovec *remote, size_t count);
/* False under a seccomp filter that kills whoever tries. */
bool procfs_may_read_memory(struct procfs *fs);
/* The same for any system calls that do nothing when all their arguments are zero. */
bool procfs_filter_spares(const long *numbers, size_t count);
/* A process's seccomp filters; 0 if unknown. */
long procfs_count_filters(struct procfs *fs, pid_t pid);

/* The same, for making a socket. */
bool procfs_may_make_socket(struct procfs *fs);

/* The allocated path by which another process can open one of our descriptors. */
char *procfs_descriptor_path(int descriptor);
/* The path by which this process can start its own program again. */
const char *procfs_own_program(void);
/* The allocated path of a file in this installation, given relative to its prefix. */
char *procfs_installed_path(const char *relative);
