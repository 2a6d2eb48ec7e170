#include "proc/base/claim.h"

#include <errno.h>
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

#include "proc/base/file.h"
#include "proc/base/text.h"

/* An older marker was left by a run that was killed. */
enum { MARKER_LIFE_S = 60 };

/* Opening a file makes NFS ask its server, where stat may answer from a cache. */
static struct stat look_at(const char *path)
{
    struct stat status = {0};
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return (struct stat){0};
    AUTO_CLOSE int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return file >= 0 && fstat(file, &status) == 0 ? status : (struct stat){0};
}

void claim_note(struct claim *claim, const char *path)
{
    *claim = (struct claim){.noted = look_at(path)};
}

static bool was_written(const struct stat *before, const struct stat *now)
{
    return now->st_size > 0 && (now->st_ino != before->st_ino || now->st_size != before->st_size ||
                                now->st_mtim.tv_sec != before->st_mtim.tv_sec ||
                                now->st_mtim.tv_nsec != before->st_mtim.tv_nsec);
}

bool claim_take(struct claim *claim, const char *path)
{
    AUTO_FREE char *directory = file_directory(path);
    AUTO_FREE char *marker = text_format("%s/.%s.claim", directory, text_basename(path));
    struct stat status;
    if (lstat(marker, &status) == 0 && time(NULL) - status.st_mtime > MARKER_LIFE_S)
        unlink(marker);
    /* Where no marker can be made, no other name can be either. */
    AUTO_CLOSE int made = open(marker, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (made < 0)
        return errno != EEXIST;
    claim->marker = text_copy(marker);
    status = look_at(path);
    return !was_written(&claim->noted, &status);
}

void claim_release(struct claim *claim)
{
    if (claim->marker)
        unlink(claim->marker);
    free(claim->marker);
    claim->marker = NULL;
}

char *claim_other_name(const char *path, const char *text)
{
    const char *dot = strrchr(text_basename(path), '.');
    int stem = (int)(dot ? (size_t)(dot - path) : strlen(path));
    return text_format("%.*s.%s%s", stem, path, text, path + stem);
}
