#include "proc/cgroup_memory.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "proc/base/text.h"
#include "proc/cgroup.h"
#include "proc/metrics.h"

static double read_bytes(const char *directory, const char *name)
{
    AUTO_BUFFER struct buffer buffer = {0};
    return cgroup_number(cgroup_read(directory, name, &buffer));
}

static const char *usage_name(int version)
{
    return version == 2 ? "memory.current" : "memory.usage_in_bytes";
}

int cgroup_memory_open_usage(const char *directory, int version)
{
    AUTO_FREE char *path = text_format("%s/%s", directory, usage_name(version));
    return open(path, O_RDONLY | O_CLOEXEC);
}

double cgroup_memory_usage_bytes(int descriptor)
{
    char text[32] = "";
    return pread(descriptor, text, sizeof text - 1, 0) > 0 ? cgroup_number(text) : NAN;
}

double cgroup_memory_mark_bytes(const char *directory, int version)
{
    return read_bytes(directory, version == 2 ? "memory.peak" : "memory.max_usage_in_bytes");
}

int cgroup_memory_version(const char *directory)
{
    for (int version = 2; version > 0; version--)
        if (!isnan(read_bytes(directory, usage_name(version))))
            return version;
    return 0;
}

/* Version 1 has some of version 2's keys too, but leaves the cgroups below out of them. */
static double either(const char *text, const char *first_key, const char *second_key)
{
    return known_or(cgroup_value(text, first_key), cgroup_value(text, second_key));
}

/* Unlike fmax, it keeps what is unknown so. */
static double at_least_zero(double bytes)
{
    return bytes < 0 ? 0 : bytes;
}

static void parse_files(const char *text, struct cgroup_memory *out)
{
    double file_bytes = either(text, "total_cache", "file");
    double listed_bytes = either(text, "total_active_file", "active_file") +
                          either(text, "total_inactive_file", "inactive_file");
    /* Before Linux 4.12, shared memory shows only as cache that is on no list of file pages. */
    out->shmem_bytes =
        known_or(either(text, "total_shmem", "shmem"), at_least_zero(file_bytes - listed_bytes));
    double cached_bytes = at_least_zero(file_bytes - out->shmem_bytes);
    out->locked_bytes = fmin(known_or(at_least_zero(cached_bytes - listed_bytes), 0),
                             known_or(either(text, "total_unevictable", "unevictable"), 0));
    out->cache_bytes = cached_bytes - out->locked_bytes;
    out->dirty_bytes = either(text, "total_dirty", "file_dirty") +
                       either(text, "total_writeback", "file_writeback");
    /* A page that is dirtied while it is being written is in both counts. */
    if (out->dirty_bytes > out->cache_bytes)
        out->dirty_bytes = out->cache_bytes;
}

static void parse_kernel(const char *text, struct cgroup_memory *out)
{
    static const char *const parts[] = {"kernel_stack", "pagetables", "percpu", "slab_reclaimable",
                                        "slab_unreclaimable"};
    double sum = NAN;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        sum = known_sum(sum, cgroup_value(text, parts[i]));
    /* The total came with Linux 5.18, and leaves out the buffers of sockets. */
    out->kernel_bytes =
        known_or(cgroup_value(text, "kernel"), sum) + known_or(cgroup_value(text, "sock"), 0);
    out->fixed_kernel_bytes =
        at_least_zero(out->kernel_bytes - cgroup_value(text, "slab_reclaimable"));
}

struct cgroup_memory cgroup_memory_parse(const char *text)
{
    struct cgroup_memory memory = {.anonymous_bytes = either(text, "total_rss", "anon")};
    parse_files(text, &memory);
    parse_kernel(text, &memory);
    memory.held_bytes = memory.anonymous_bytes + known_or(memory.shmem_bytes, 0);
    return memory;
}

struct cgroup_memory cgroup_memory_read(const char *directory)
{
    AUTO_BUFFER struct buffer buffer = {0};
    struct cgroup_memory memory =
        cgroup_memory_parse(cgroup_read(directory, "memory.stat", &buffer));
    if (isnan(memory.kernel_bytes)) {
        double bytes = read_bytes(directory, "memory.kmem.usage_in_bytes");
        /* It stays 0 where the kernel's memory is not counted. */
        memory.kernel_bytes = bytes > 0 ? bytes : NAN;
    }
    return memory;
}

double cgroup_pressure_parse(const char *text)
{
    const char *total = text_after(text, "some ") ? strstr(text, " total=") : NULL;
    bool is_on_first_line = total && total < text + strcspn(text, "\n");
    return is_on_first_line ? cgroup_number(total + strlen(" total=")) / 1e6 : NAN;
}

double cgroup_pressure_s(const char *directory, const char *resource)
{
    AUTO_BUFFER struct buffer buffer = {0};
    return cgroup_pressure_parse(
        cgroup_read(directory, short_text_format("%s.pressure", resource).text, &buffer));
}

double cgroup_memory_own_bytes(void)
{
    AUTO_BUFFER struct buffer buffer = {0};
    const char *line = strstr(cgroup_read("/proc/self", "status", &buffer), "\nRssAnon:");
    return line ? strtod(line + strlen("\nRssAnon:"), NULL) * KIB : NAN;
}
