#include "proc/cgroup_usage.h"

#include <math.h>

#include "proc/base/file.h"
#include "proc/base/text.h"
#include "proc/cgroup.h"
#include "proc/metrics.h"

enum { FILE_LIMIT_BYTES = 1 << 16 };

/* From lines of "key value". */
static double value_of(const char *text, const char *key)
{
    for (const char *line = text; *line; line += *line == '\n') {
        const char *rest = text_after(line, key);
        if (rest && rest[0] == ' ' && rest[1] >= '0' && rest[1] <= '9')
            return strtod(rest, NULL);
        line += strcspn(line, "\n");
    }
    return NAN;
}

/* Empty if it cannot be read. */
static const char *read_text(const char *directory, const char *name, struct buffer *text)
{
    AUTO_FREE char *path = text_format("%s/%s", directory, name);
    AUTO_ERROR struct error *error = file_read(path, FILE_LIMIT_BYTES, text);
    return error ? "" : buffer_text(text);
}

char *cgroup_cpu_usage_path(struct procfs *fs, pid_t pid)
{
    struct cgroup_place place;
    cgroup_locate(fs, pid, (const char *const[]){"cpuacct"}, 1, &place);
    AUTO_FREE char *directory = place.directory;
    static const char *const files[] = {"cpuacct.usage", "cpu.stat"};
    for (size_t i = 0; directory && i < COUNT_OF(files); i++) {
        char *path = text_format("%s/%s", directory, files[i]);
        if (!isnan(cgroup_cpu_usage_s(fs, path, NULL)))
            return path;
        free(path);
    }
    return NULL;
}

double cgroup_cpu_usage_s(struct procfs *fs, const char *path, struct kept_file *kept)
{
    if (procfs_read(fs, whole_process(0), path, kept) != 0)
        return NAN;
    /* Version 2 names its figure; version 1 has bare nanoseconds. */
    const char *microseconds = text_after(fs->text.data, "usage_usec ");
    if (microseconds)
        return strtod(microseconds, NULL) / 1e6;
    double nanoseconds;
    return parse_number(text_trim(fs->text.data), &nanoseconds) ? nanoseconds / 1e9 : NAN;
}

char *cgroup_kills_path(const char *directory)
{
    static const char *const files[] = {"memory.events", "memory.oom_control"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        char *path = text_format("%s/%s", directory, files[i]);
        if (file_exists(path))
            return path;
        free(path);
    }
    return NULL;
}

double cgroup_kills(struct procfs *fs, const char *path, struct kept_file *kept)
{
    if (procfs_read(fs, whole_process(0), path, kept) != 0)
        return NAN;
    return value_of(buffer_text(&fs->text), "oom_kill");
}

double cgroup_throttled_s(const char *directory)
{
    AUTO_BUFFER struct buffer buffer = {0};
    const char *text = read_text(directory, "cpu.stat", &buffer);
    return known_or(value_of(text, "throttled_usec") / 1e6, value_of(text, "throttled_time") / 1e9);
}

struct cgroup_memory cgroup_memory_read(const char *directory)
{
    AUTO_BUFFER struct buffer buffer = {0};
    const char *text = read_text(directory, "memory.stat", &buffer);
    /* Version 1 has "shmem" too, but leaves the cgroups below out of it. */
    double shmem_bytes = known_or(value_of(text, "total_shmem"), value_of(text, "shmem"));
    double anonymous_bytes = known_or(value_of(text, "total_rss"), value_of(text, "anon"));
    return (struct cgroup_memory){anonymous_bytes + known_or(shmem_bytes, 0), shmem_bytes};
}
