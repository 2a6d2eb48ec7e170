#include "proc/allocation.h"

#include <math.h>
#include <sched.h>
#include <unistd.h>

#include "proc/base/file.h"
#include "proc/base/text.h"
#include "proc/base/units.h"

enum { CPU_LIMIT = 8192 };

/* A process's directory in one cgroup hierarchy, whose first `mount_length` bytes are the top. */
struct place {
    char *directory;
    size_t mount_length;
};

static bool lists(const char *commas, const char *word)
{
    AUTO_FREE char *padded = text_format(",%s,", commas);
    return strstr(padded, short_text_format(",%s,", word).text);
}

/* The path in the version 1 hierarchy that has the controller, else in the unified one. */
static char *member_path(const text_array *memberships, const char *controller, bool *unified)
{
    char *path = NULL;
    array_each (line, memberships) {
        const char *first = strchr(*line, ':'), *second = first ? strchr(first + 1, ':') : NULL;
        if (!second)
            continue;
        AUTO_FREE char *controllers = text_slice(first + 1, (size_t)(second - first - 1));
        if (*controllers && !lists(controllers, controller))
            continue;
        text_replace(&path, second + 1);
        *unified = !*controllers;
        if (!*unified)
            break;
    }
    return path;
}

/* mountinfo writes a space as \040. */
static void unescape_octal(char *text)
{
    char *out = text;
    for (; *text; text++) {
        if (*text == '\\' && strspn(text + 1, "01234567") >= 3) {
            *out++ = (char)((text[1] - '0') << 6 | (text[2] - '0') << 3 | (text[3] - '0'));
            text += 3;
        } else {
            *out++ = *text;
        }
    }
    *out = '\0';
}

static struct place locate(const text_array *memberships, const text_array *mounts,
                           const char *controller)
{
    struct place place = {0};
    bool unified = false;
    AUTO_FREE char *path = member_path(memberships, controller, &unified);
    for (size_t i = 0; path && !place.directory && i < mounts->count; i++) {
        if (!strstr(mounts->items[i], unified ? " - cgroup2 " : " - cgroup "))
            continue;
        text_array fields = {0};
        text_split(mounts->items[i], ' ', &fields);
        if (fields.count >= 8 && (unified || lists(*array_last(&fields), controller))) {
            char *root = fields.items[3], *top = fields.items[4];
            unescape_octal(root);
            unescape_octal(top);
            /* A container mounts only its own part of the hierarchy. */
            const char *below = text_equal(root, "/") ? path : text_after(path, root);
            if (below && (!*below || *below == '/'))
                place = (struct place){
                    text_format("%s%s", top, text_equal(below, "/") ? "" : below), strlen(top)};
        }
        text_array_free(&fields);
    }
    return place;
}

static bool go_up(struct place *place)
{
    char *slash = strrchr(place->directory + place->mount_length, '/');
    if (slash)
        *slash = '\0';
    return slash;
}

/* NAN for "max", -1 and files that are not there. */
static double read_limit(const char *directory, const char *name)
{
    AUTO_FREE char *line = file_first_line(directory, name);
    double value;
    return line && parse_number(line, &value) && value > 0 ? value : NAN;
}

static double quota_cores(const char *directory)
{
    AUTO_FREE char *line = file_first_line(directory, "cpu.max");
    if (!line)
        return read_limit(directory, "cpu.cfs_quota_us") /
               read_limit(directory, "cpu.cfs_period_us");
    char *rest;
    double quota = strtod(line, &rest), period = strtod(rest, NULL);
    return quota > 0 && period > 0 ? quota / period : NAN;
}

static void limit_cores(struct place place, struct allocation *out)
{
    for (bool more = place.directory; more; more = go_up(&place)) {
        double cores = quota_cores(place.directory);
        if (cores < out->cores) {
            out->cores = cores;
            out->cores_source = "cgroup";
        }
    }
    free(place.directory);
}

static void limit_memory(struct place place, struct allocation *out)
{
    if (place.directory)
        out->memory_directory = text_copy(place.directory);
    for (bool more = place.directory; more; more = go_up(&place)) {
        double bytes = fmin(read_limit(place.directory, "memory.max"),
                            read_limit(place.directory, "memory.limit_in_bytes"));
        if (bytes < out->memory_bytes) {
            out->memory_bytes = bytes;
            out->memory_source = "cgroup";
            text_replace(&out->limit_directory, place.directory);
        }
    }
    free(place.directory);
}

static void read_lines(struct procfs *fs, pid_t pid, const char *name, text_array *lines)
{
    if (procfs_read_list(fs, whole_process(pid), name, NULL) == 0)
        text_split(fs->text.data, '\n', lines);
}

void allocation_read(struct procfs *fs, pid_t pid, struct allocation *out)
{
    *out = (struct allocation){
        .cores = (double)sysconf(_SC_NPROCESSORS_ONLN),
        .memory_bytes = (double)sysconf(_SC_PHYS_PAGES) * fs->page_bytes,
        .cores_source = "machine",
        .memory_source = "machine",
    };
    cpu_set_t allowed[CPU_LIMIT / CPU_SETSIZE];
    if (!fs->stand_in && sched_getaffinity(pid, sizeof allowed, allowed) == 0 &&
        CPU_COUNT_S(sizeof allowed, allowed) < out->cores) {
        out->cores = CPU_COUNT_S(sizeof allowed, allowed);
        out->cores_source = "affinity";
    }
    text_array memberships = {0}, mounts = {0};
    read_lines(fs, pid, "cgroup", &memberships);
    read_lines(fs, pid, "mountinfo", &mounts);
    limit_cores(locate(&memberships, &mounts, "cpu"), out);
    limit_memory(locate(&memberships, &mounts, "memory"), out);
    text_array_free(&memberships);
    text_array_free(&mounts);
}

char *allocation_cpu_usage_path(struct procfs *fs, pid_t pid)
{
    AUTO_TEXTS text_array memberships = {0}, mounts = {0};
    read_lines(fs, pid, "cgroup", &memberships);
    read_lines(fs, pid, "mountinfo", &mounts);
    AUTO_FREE char *directory = locate(&memberships, &mounts, "cpuacct").directory;
    static const char *const files[] = {"cpuacct.usage", "cpu.stat"};
    for (size_t i = 0; directory && i < COUNT_OF(files); i++) {
        char *path = text_format("%s/%s", directory, files[i]);
        if (!isnan(allocation_cpu_usage_s(fs, path, NULL)))
            return path;
        free(path);
    }
    return NULL;
}

double allocation_cpu_usage_s(struct procfs *fs, const char *path, struct kept_file *kept)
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

void allocation_deinit(struct allocation *allocation)
{
    free(allocation->memory_directory);
    free(allocation->limit_directory);
}

static double read_oom_kills(const char *directory, const char *name)
{
    AUTO_FREE char *path = text_format("%s/%s", directory, name);
    AUTO_BUFFER struct buffer text = {0};
    AUTO_ERROR struct error *error = file_read(path, 1 << 16, &text);
    const char *line = error ? NULL : strstr(text.data, "oom_kill ");
    return line ? strtod(line + strlen("oom_kill "), NULL) : NAN;
}

double allocation_oom_kills(const struct allocation *allocation)
{
    /* Version 2 may lack the controller in the process's own cgroup, and count in an ancestor. */
    const char *const directories[] = {allocation->memory_directory, allocation->limit_directory};
    static const char *const files[] = {"memory.events", "memory.oom_control"};
    for (size_t i = 0; i < COUNT_OF(directories); i++) {
        for (size_t k = 0; directories[i] && k < COUNT_OF(files); k++) {
            double kills = read_oom_kills(directories[i], files[k]);
            if (!isnan(kills))
                return kills;
        }
    }
    return NAN;
}
