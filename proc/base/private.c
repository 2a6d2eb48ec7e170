#include "proc/base/private.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proc/base/text.h"

char *private_directory(const char *variable, const char *in_home)
{
    const char *base = getenv(variable), *home = getenv("HOME");
    if (base && *base == '/')
        return text_format("%s/runprof", base);
    return home && *home ? text_format("%s/%s/runprof", home, in_home) : NULL;
}

static struct error *make_private(const char *parent, char **directory)
{
    AUTO_FREE char *path = text_format("%s/runprof-%u", parent, geteuid());
    struct stat status;
    if ((mkdir(path, 0700) != 0 && errno != EEXIST) || lstat(path, &status) != 0)
        return error_errno("cannot create %s", path);
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & 022))
        return error_format("%s is not a private directory of yours", path);
    *directory = text_copy(path);
    return NULL;
}

struct error *private_temporary(char **directory)
{
    const char *parent = getenv("TMPDIR");
    if (parent && *parent == '/') {
        AUTO_ERROR struct error *error = make_private(parent, directory);
        if (!error)
            return NULL;
    }
    return make_private("/tmp", directory);
}
