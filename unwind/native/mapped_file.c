#include "unwind/native/mapped_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "proc/base/file.h"

#define NS_PER_S 1000000000U

/* It asks no file server, since it is called for every stack. */
static bool read_stamp(int descriptor, struct file_stamp *stamp, bool *is_deleted)
{
    struct statx known;
    struct stat status;
    if (statx(descriptor, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC,
              STATX_SIZE | STATX_MTIME | STATX_NLINK, &known) == 0) {
        *stamp = (struct file_stamp){known.stx_size, (uint64_t)known.stx_mtime.tv_sec * NS_PER_S +
                                                         known.stx_mtime.tv_nsec};
        *is_deleted = !known.stx_nlink;
        return true;
    }
    if (fstat(descriptor, &status) != 0)
        return false;
    *stamp =
        (struct file_stamp){(uint64_t)status.st_size, (uint64_t)status.st_mtim.tv_sec * NS_PER_S +
                                                          (uint64_t)status.st_mtim.tv_nsec};
    *is_deleted = !status.st_nlink;
    return true;
}

bool mapped_file_init(struct mapped_file *file, int descriptor)
{
    bool is_deleted;
    file->descriptor = read_stamp(descriptor, &file->stamp, &is_deleted)
                           ? fcntl(descriptor, F_DUPFD_CLOEXEC, 0)
                           : -1;
    return file->descriptor >= 0;
}

enum file_state mapped_file_state(const struct mapped_file *file)
{
    struct file_stamp now;
    bool is_deleted;
    if (!read_stamp(file->descriptor, &now, &is_deleted) || now.bytes != file->stamp.bytes ||
        now.modified_ns != file->stamp.modified_ns)
        return FILE_CHANGED;
    return is_deleted ? FILE_DELETED : FILE_UNCHANGED;
}

void mapped_file_deinit(struct mapped_file *file)
{
    descriptor_close(&file->descriptor);
}
