#include "proc/base/newer_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proc/base/call_numbers.h"

/* The kernel's own values and layout, which are the same on every architecture. */
enum {
    MEMORY_FILE_CLOSE_ON_EXEC = 1,
    RANDOM_WITHOUT_WAITING = 1,
    STATUS_WITHOUT_SYNC = 0x4000,
    /* The type, links, time of modification, inode, size and blocks. */
    STATUS_FIELDS = 0x1 | 0x4 | 0x40 | 0x100 | 0x200 | 0x400,
    STATUS_BIRTH = 0x800,
};

struct kernel_time {
    int64_t seconds;
    uint32_t nanoseconds, unused;
};

struct kernel_status {
    uint32_t fields, block_bytes;
    uint64_t attributes;
    uint32_t links, user, group;
    uint16_t mode, unused;
    uint64_t inode, bytes, blocks, known_attributes;
    struct kernel_time accessed, born, changed, modified;
    uint64_t others[16];
};
_Static_assert(sizeof(struct kernel_status) == 256, "the size of struct statx");

static struct timespec as_timespec(struct kernel_time time)
{
    return (struct timespec){time.seconds, time.nanoseconds};
}

bool file_status_cached(int directory, const char *path, struct file_status *out)
{
    struct kernel_status known;
    if (syscall(SYS_statx, directory, path, STATUS_WITHOUT_SYNC | (*path ? 0 : AT_EMPTY_PATH),
                STATUS_FIELDS | STATUS_BIRTH, &known) != 0)
        return false;
    *out = (struct file_status){
        .mode = known.mode,
        .inode = known.inode,
        .links = known.links,
        .bytes = known.bytes,
        .blocks = known.blocks,
        .modified = as_timespec(known.modified),
        .made = as_timespec(known.fields & STATUS_BIRTH ? known.born : known.modified),
    };
    return true;
}

bool file_status_read(int directory, const char *path, struct file_status *out)
{
    if (file_status_cached(directory, path, out))
        return true;
    struct stat status;
    if (errno == ENOENT || fstatat(directory, path, &status, *path ? 0 : AT_EMPTY_PATH) != 0)
        return false;
    *out = (struct file_status){
        .mode = status.st_mode,
        .inode = status.st_ino,
        .links = status.st_nlink,
        .bytes = (uint64_t)status.st_size,
        .blocks = (uint64_t)status.st_blocks,
        .modified = status.st_mtim,
        .made = status.st_mtim,
    };
    return true;
}

int memory_file_create(const char *name)
{
    return (int)syscall(SYS_memfd_create, name, MEMORY_FILE_CLOSE_ON_EXEC);
}

void random_bytes_try(void *out, size_t length)
{
    syscall(SYS_getrandom, out, length, RANDOM_WITHOUT_WAITING);
}
