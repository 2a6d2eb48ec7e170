#include "sampler/software/launch.h"

#include <fcntl.h>
#include <unistd.h>

#include "proc/base/file.h"
#include "proc/base/text.h"

const char *launch_variable(const struct launch *launch, const char *name)
{
    array_each (setting, &launch->environment) {
        const char *rest = text_after(*setting, name);
        if (rest && *rest == '=')
            return rest[1] ? rest + 1 : NULL;
    }
    return NULL;
}

char *launch_path(const struct launch *launch, const char *path)
{
    if (text_after(path, "./"))
        path += strlen("./");
    return *path == '/' ? text_copy(path) : text_format("%s/%s", launch->directory, path);
}

char *launch_reach(const struct launch *launch, const char *path)
{
    return text_format("%s%s", launch->root, path);
}

bool launch_has_file(const struct launch *launch, const char *path, struct stat *status)
{
    AUTO_FREE char *reached = launch_reach(launch, path);
    struct stat unused;
    status = status ? status : &unused;
    return stat(reached, status) == 0 && S_ISREG(status->st_mode);
}

char *launch_read(const struct launch *launch, const char *folder, const char *name, size_t limit)
{
    AUTO_FREE char *path = text_format("%s/%s", folder, name);
    AUTO_FREE char *reached = launch_reach(launch, path);
    struct stat status;
    if (!launch_has_file(launch, path, &status))
        return NULL;
    AUTO_CLOSE int descriptor = openat(AT_FDCWD, reached, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    size_t length = (size_t)status.st_size < limit ? (size_t)status.st_size : limit;
    char *text = allocate(length + 1, 1);
    if (descriptor >= 0 && read(descriptor, text, length) >= 0)
        return text;
    free(text);
    return NULL;
}

char *launch_line_after(const char *text, const char *start)
{
    for (const char *line = text; line && *line; line += strspn(line, "\n")) {
        const char *rest = text_after(line, start);
        if (rest)
            return text_slice(rest, strcspn(rest, "\r\n"));
        line += strcspn(line, "\n");
    }
    return NULL;
}
