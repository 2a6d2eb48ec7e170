#include "unwind/native/mapped_file.h"

#include <fcntl.h>

#include "proc/base/file.h"
#include "proc/base/newer_calls.h"

#define NS_PER_S 1000000000U

/* It asks no file server, since it is called for every stack. */
static bool read_stamp(int descriptor, struct file_stamp *stamp, bool *is_deleted)
{
    struct file_status status;
    if (!file_status_read(descriptor, "", &status))
        return false;
    *stamp = (struct file_stamp){status.bytes, (uint64_t)status.modified.tv_sec * NS_PER_S +
                                                   (uint64_t)status.modified.tv_nsec};
    *is_deleted = !status.links;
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
