#include "proc/base/publish.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "proc/base/file.h"
#include "proc/base/text.h"

#define TEMPORARY_SUFFIX ".tmp"

static int create_temporary(const char *directory, const char *key, char **temporary)
{
    *temporary =
        text_format("%s/.%s" TEMPORARY_SUFFIX, directory, key ? text_basename(key) : "XXXXXX");
    if (!key)
        return mkostemps(*temporary, strlen(TEMPORARY_SUFFIX), O_CLOEXEC);
    unlink(*temporary);
    return open(*temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

struct error *publish_file(const char *path, const char *key, publish_filler *fill, void *context)
{
    AUTO_FREE char *directory = file_directory(path), *temporary = NULL;
    AUTO_CLOSE int descriptor = create_temporary(directory, key, &temporary);
    if (descriptor < 0)
        return error_errno("cannot write in %s", directory);
    struct error *error = fill(temporary, descriptor, context);
    if (!error && (fsync(descriptor) != 0 || !file_close(&descriptor)))
        error = error_errno("cannot write %s", path);
    if (!error && rename(temporary, path) != 0)
        error = error_errno("cannot create %s", path);
    if (error)
        unlink(temporary);
    return error;
}

static struct error *write_text(const char *temporary, int descriptor, void *text)
{
    if (file_write_all(descriptor, text, strlen(text)))
        return NULL;
    return error_errno("cannot write %s", temporary);
}

struct error *publish_text(const char *path, const char *text)
{
    return publish_file(path, NULL, write_text, (void *)text);
}
