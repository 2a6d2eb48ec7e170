#include "sampler/info/git.h"

#include "proc/base/file.h"
#include "proc/base/text.h"

enum { PACKED_REFS_LIMIT_BYTES = 32 << 20 };

static char *resolve(const char *directory, const char *path)
{
    return *path == '/' ? text_copy(path) : text_format("%s/%s", directory, path);
}

/* In a worktree or submodule, .git is a file that names the real directory. */
static char *find_repository(const char *start)
{
    AUTO_FREE char *directory = text_copy(start);
    for (char *slash = directory + strlen(directory); slash; slash = strrchr(directory, '/')) {
        *slash = '\0';
        AUTO_FREE char *path = text_format("%s/.git", directory);
        if (!file_exists(path))
            continue;
        AUTO_FREE char *line = file_first_line(directory, ".git");
        const char *target = line ? text_after(line, "gitdir: ") : NULL;
        return target ? resolve(directory, target) : text_copy(path);
    }
    return NULL;
}

static char *find_packed(const char *repository, const char *reference)
{
    AUTO_FREE char *path = text_format("%s/packed-refs", repository),
                   *ending = text_format(" %s\n", reference);
    AUTO_BUFFER struct buffer text = {0};
    AUTO_ERROR struct error *error = file_read(path, PACKED_REFS_LIMIT_BYTES, &text);
    char *end = error ? NULL : strstr(text.data, ending);
    if (!end)
        return NULL;
    *end = '\0';
    const char *newline = strrchr(text.data, '\n');
    return text_copy(newline ? newline + 1 : text.data);
}

char *git_commit(const char *directory)
{
    AUTO_FREE char *repository = find_repository(directory);
    AUTO_FREE char *head = repository ? file_first_line(repository, "HEAD") : NULL;
    if (!head)
        return NULL;
    const char *reference = text_after(head, "ref: ");
    AUTO_FREE char *common = file_first_line(repository, "commondir");
    AUTO_FREE char *shared = resolve(repository, common ? common : ".");
    char *commit = reference ? file_first_line(shared, reference) : text_copy(head);
    if (!commit)
        commit = find_packed(shared, reference);
    if (commit && strlen(commit) >= 40 && !commit[strspn(commit, "0123456789abcdef")])
        return commit;
    free(commit);
    return NULL;
}
