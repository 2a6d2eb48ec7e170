#include "unwind/generated/process.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "proc/base/file.h"
#include "proc/base/text.h"
#include "proc/namespaces.h"
#include "unwind/unwind.h"

/* Our own /tmp, which most processes share, so that thousands need only one descriptor. */
static int own_temporary = -1;

static int open_temporary(struct procfs *fs, pid_t pid)
{
    struct stat ours, theirs;
    AUTO_FREE char *path = text_format("%d/root/tmp", pid);
    int folder = openat(fs->root, path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (own_temporary < 0)
        own_temporary = open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 || own_temporary < 0 || fstat(folder, &theirs) != 0 ||
        fstat(own_temporary, &ours) != 0 || ours.st_dev != theirs.st_dev ||
        ours.st_ino != theirs.st_ino)
        return folder;
    descriptor_close(&folder);
    return own_temporary;
}

void code_process_init(struct code_process *process, struct module_cache *cache, pid_t pid)
{
    struct procfs *fs = cache->fs;
    struct process_stat stat;
    struct process_status status;
    *process = (struct code_process){cache, pid, .temporary = -1};
    if (read_stat(fs, whole_process(pid), NULL, &stat) != 0 ||
        read_status(fs, whole_process(pid), NULL, &status) != 0 || !(status.uid >= 0))
        return;
    const uint64_t parts[] = {(uint64_t)pid, stat.start_ticks, stat.layout};
    process->identity = hash_bytes(parts, sizeof parts);
    process->inner_pid = namespaces_inner_id(fs, whole_process(pid));
    process->owner = (uid_t)status.uid;
    process->started_unix_s =
        clock_seconds(CLOCK_REALTIME) - clock_now() + (double)stat.start_ticks / fs->ticks_per_s;
    process->temporary = open_temporary(fs, pid);
}

void code_process_deinit(struct code_process *process)
{
    if (process->temporary != own_temporary)
        descriptor_close(&process->temporary);
}

static bool is_owner(const struct code_process *process, const struct stat *file, const char *name)
{
    if (file->st_uid != process->owner)
        code_process_warn(process, "owner", "%s belongs to another user and was not read", name);
    return file->st_uid == process->owner;
}

int code_process_open_temporary(const struct code_process *process, const char *name)
{
    struct stat named, opened;
    /* Anyone may have put a link or a device there, and merely opening a device can disturb it. */
    if (process->temporary < 0 ||
        fstatat(process->temporary, name, &named, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISREG(named.st_mode))
        return -1;
    if (!is_owner(process, &named, name))
        return -1;
    int descriptor =
        openat(process->temporary, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    if (descriptor >= 0 && (fstat(descriptor, &opened) != 0 || opened.st_ino != named.st_ino ||
                            opened.st_uid != process->owner))
        descriptor_close(&descriptor);
    return descriptor;
}

int code_process_open_mapped(const struct code_process *process, const struct mapping *mapping)
{
    struct procfs *fs = process->module_cache->fs;
    struct stat status;
    AUTO_FREE char *in_its_root = text_format("root%s", mapping->path);
    int descriptor = procfs_open_regular(fs, process->pid, in_its_root);
    if (descriptor < 0)
        descriptor = procfs_open_regular(fs, 0, mapping->path);
    if (descriptor >= 0 && (fstat(descriptor, &status) != 0 || status.st_ino != mapping->inode ||
                            !is_owner(process, &status, text_basename(mapping->path))))
        descriptor_close(&descriptor);
    return descriptor;
}

bool code_process_read(const struct code_process *process, uint64_t address, void *out,
                       size_t length)
{
    return procfs_read_memory(process->module_cache->fs, process->pid, address, out, length) ==
           (ssize_t)length;
}

void code_process_warn(const struct code_process *process, const char *subject, const char *format,
                       ...)
{
    AUTO_BUFFER struct buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&message, format, arguments);
    va_end(arguments);
    buffer_add_text(&message, ", so some generated code has no name");
    const struct unwind_listener *listener = process->module_cache->listener;
    listener->warn(listener->context, "code-table", subject, message.data);
}
