#include "proc/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "proc/base/text.h"

int folder_open(struct procfs *folder, const char *path)
{
    *folder = (struct procfs){.root = openat(AT_FDCWD, path, O_PATH | O_DIRECTORY | O_CLOEXEC)};
    return folder->root < 0 ? errno : 0;
}

bool folder_exists(const char *path)
{
    AUTO_FOLDER struct procfs folder;
    return folder_open(&folder, path) == 0;
}

bool folder_has(const struct procfs *folder, const char *name)
{
    struct stat status;
    return fstatat(folder->root, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

int folder_list(const struct procfs *folder, const char *name, text_array *out)
{
    DIR *directory = procfs_open_folder(folder, name);
    if (!directory)
        return errno;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (entry->d_name[0] != '.')
            *array_push(out) = text_copy(entry->d_name);
    closedir(directory);
    array_sort(out, by_name);
    return 0;
}
