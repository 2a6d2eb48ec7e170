#include "proc/cgroup_usage.h"

#include <math.h>

#include "proc/base/file.h"
#include "proc/base/text.h"
#include "proc/cgroup.h"
#include "proc/metrics.h"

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
    return cgroup_value(buffer_text(&fs->text), "oom_kill");
}

double cgroup_throttled_s(const char *directory)
{
    AUTO_BUFFER struct buffer buffer = {0};
    const char *text = cgroup_read(directory, "cpu.stat", &buffer);
    return known_or(cgroup_value(text, "throttled_usec") / 1e6,
                    cgroup_value(text, "throttled_time") / 1e9);
}
