#include "proc/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proc/base/text.h"

struct error *file_read(const char *path, size_t limit, struct buffer *out)
{
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return error_errno("cannot read %s", path);
    buffer_truncate(out, 0);
    for (;;) {
        size_t room = out->length < 4096 ? 4096 : out->length;
        ssize_t count = read(descriptor, buffer_reserve(out, room), room);
        if (count < 0 && errno != EINTR)
            return error_errno("cannot read %s", path);
        if (count == 0)
            return NULL;
        buffer_truncate(out, out->length + (count > 0 ? (size_t)count : 0));
        if (out->length > limit)
            return error_format("%s is longer than the limit of %zu bytes", path, limit);
    }
}

char *file_first_line(const char *directory, const char *name)
{
    AUTO_FREE char *path = text_format("%s/%s", directory, name);
    AUTO_BUFFER struct buffer text = {0};
    AUTO_ERROR struct error *error = file_read(path, 1 << 16, &text);
    if (error)
        return NULL;
    text.data[strcspn(text.data, "\n")] = '\0';
    return text_copy(text_trim(text.data));
}

bool file_write_all(int descriptor, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t count = write(descriptor, (const char *)bytes + done, length - done);
        if (count < 0 && errno != EINTR)
            return false;
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

bool file_close(int *descriptor)
{
    int result = close(*descriptor);
    *descriptor = -1;
    return result == 0;
}

bool file_check_written(int descriptor)
{
    /* The kernel writes back and reports at every close, not only at the last. */
    int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    return copy < 0 || file_close(&copy);
}

struct error *file_write(const char *path, const struct buffer *bytes)
{
    AUTO_CLOSE int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (descriptor < 0 || !file_write_all(descriptor, bytes->data, bytes->length) ||
        !file_close(&descriptor))
        return error_errno("cannot write %s", path);
    return NULL;
}

struct error *file_make_directories(const char *path)
{
    if (mkdir(path, 0700) == 0 || errno == EEXIST)
        return NULL;
    if (errno == ENOENT && *path) {
        AUTO_FREE char *parent = file_directory(path);
        if (!text_equal(parent, path))
            TRY(file_make_directories(parent));
        if (mkdir(path, 0700) == 0 || errno == EEXIST)
            return NULL;
    }
    return error_errno("cannot create %s", path);
}

bool file_is_stream(const char *path)
{
    struct stat status;
    if (text_after(path, "/dev/std") || text_after(path, "/dev/fd/") || strstr(path, "/self/fd/"))
        return true;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

char *file_directory(const char *path)
{
    AUTO_FREE char *scratch = text_copy(path);
    return text_copy(dirname(scratch));
}

void descriptor_close(int *descriptor)
{
    int saved = errno;
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
    errno = saved;
}
