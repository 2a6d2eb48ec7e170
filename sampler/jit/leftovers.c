#include "sampler/jit/leftovers.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proc/base/text.h"
#include "unwind/jit_notes.h"

/* Some file systems keep whole seconds. */
#define DATE_MARGIN_S 1.0
enum { DIRECTORY_LIMIT = 64 };

static void read_node_option(struct leftovers *leftovers, const char *word)
{
    if (text_after(word, "--perf-basic-prof") || text_after(word, "--perf_basic_prof"))
        leftovers->has_map = false;
    if (text_after(word, "--perf") || text_after(word, "--prof") || text_after(word, "--log"))
        leftovers->has_logs = false;
}

/* Node's own options end at the script, whose --log-level is no concern of V8's. */
static void read_node_options(struct leftovers *leftovers, const char *options, struct cursor words)
{
    AUTO_TEXTS text_array pieces = {0};
    text_split(options, ' ', &pieces);
    array_each (piece, &pieces)
        read_node_option(leftovers, *piece);
    for (bool is_value = false; words.left;) {
        const char *word = cursor_text(&words);
        if (*word != '-' && !is_value)
            return;
        read_node_option(leftovers, word);
        is_value = *word == '-' && !strchr(word, '=');
    }
}

void leftovers_init(struct leftovers *leftovers, struct cursor note, double started_unix_s)
{
    const char *runtime = cursor_text(&note);
    long pid = strtol(cursor_text(&note), NULL, 10);
    const char *directory = cursor_text(&note), *options = cursor_text(&note);
    *leftovers = (struct leftovers){(pid_t)pid, started_unix_s};
    if (note.failed || pid <= 0)
        return;
    if (text_equal(runtime, "node")) {
        leftovers->has_map = leftovers->has_logs = true;
        names_intern(&leftovers->directories, directory);
        read_node_options(leftovers, options, note);
    } else if (text_equal(runtime, "java")) {
        leftovers->has_map = !strstr(options, JAVA_MAP_OPTION) &&
                             !memmem(note.at, note.left, JAVA_MAP_OPTION, strlen(JAVA_MAP_OPTION));
    } else {
        leftovers->has_dump = text_equal(runtime, "julia");
    }
}

void leftovers_deinit(struct leftovers *leftovers)
{
    names_deinit(&leftovers->directories);
}

static void remove_if_written(int directory, const char *name, double from_unix_s, double to_unix_s)
{
    struct stat status;
    if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return;
    double written_unix_s = (double)status.st_mtime;
    if (S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
        written_unix_s >= from_unix_s - DATE_MARGIN_S && written_unix_s <= to_unix_s)
        unlinkat(directory, name, 0);
}

static void remove_logs_in(const struct leftovers *leftovers, const char *directory)
{
    AUTO_FREE char *pattern = text_format("isolate-0x*-%d-v8.log", leftovers->pid);
    DIR *listing = opendir(directory);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (fnmatch(pattern, entry->d_name, 0) == 0)
            remove_if_written(dirfd(listing), entry->d_name, leftovers->started_unix_s, INFINITY);
    closedir(listing);
}

void leftovers_remove_logs(const struct leftovers *leftovers)
{
    array_each (directory, &leftovers->directories.texts)
        if (leftovers->has_logs)
            remove_logs_in(leftovers, *directory);
}

/* Each worker thread begins a log, wherever the program then is. */
void leftovers_follow(struct leftovers *leftovers)
{
    if (!leftovers->has_logs)
        return;
    AUTO_FREE char *descriptors = text_format("/proc/%d/fd", leftovers->pid);
    AUTO_FREE char *pattern = text_format("/*isolate-0x*-%d-v8.log", leftovers->pid);
    DIR *listing = opendir(descriptors);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        char path[PATH_MAX] = "";
        if (readlinkat(dirfd(listing), entry->d_name, path, sizeof path - 1) <= 0 ||
            fnmatch(pattern, path, 0) != 0)
            continue;
        remove_if_written(AT_FDCWD, path, leftovers->started_unix_s, INFINITY);
        *strrchr(path, '/') = '\0';
        if (leftovers->directories.texts.count < DIRECTORY_LIMIT)
            names_intern(&leftovers->directories, path);
    }
    closedir(listing);
}

/* LLVM makes a folder for each. */
static void remove_dump(const struct leftovers *leftovers, const char *folder, double ended_unix_s)
{
    AUTO_FREE char *parent = text_format("%s/.debug/jit", folder);
    DIR *listing = opendir(parent);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        AUTO_FREE char *name = text_format("%s/jit-%d.dump", entry->d_name, leftovers->pid);
        remove_if_written(dirfd(listing), name, leftovers->started_unix_s, ended_unix_s);
    }
    closedir(listing);
}

void leftovers_remove_names(const struct leftovers *leftovers, const char *folder,
                            double ended_unix_s)
{
    AUTO_FREE char *map = text_format("/tmp/perf-%d.map", leftovers->pid);
    if (leftovers->has_map)
        remove_if_written(AT_FDCWD, map, leftovers->started_unix_s, ended_unix_s);
    if (leftovers->has_dump)
        remove_dump(leftovers, folder, ended_unix_s);
}
