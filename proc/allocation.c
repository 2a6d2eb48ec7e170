#include "proc/allocation.h"

#include <math.h>
#include <sched.h>
#include <unistd.h>

#include "proc/base/file.h"
#include "proc/base/text.h"
#include "proc/base/units.h"
#include "proc/cgroup.h"
#include "proc/cgroup_usage.h"

enum { CPU_LIMIT = 8192 };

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

static void limit_cores(struct cgroup_place place, struct allocation *out)
{
    double tightest_cores = INFINITY;
    for (bool more = place.directory; more; more = cgroup_go_up(&place)) {
        double cores = quota_cores(place.directory);
        if (cores < tightest_cores) {
            tightest_cores = cores;
            text_replace(&out->quota_directory, place.directory);
        }
    }
    if (tightest_cores < out->cores) {
        out->cores = tightest_cores;
        out->cores_source = "cgroup";
    }
    free(place.directory);
}

static void limit_memory(struct cgroup_place place, struct allocation *out)
{
    for (bool more = place.directory; more; more = cgroup_go_up(&place)) {
        /* Version 2 may lack the controller in the process's own cgroup. */
        if (!out->kills_path)
            out->kills_path = cgroup_kills_path(place.directory);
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

void affinity_read(const struct procfs *fs, pid_t tid, struct affinity *out)
{
    cpu_set_t allowed[CPU_LIMIT / CPU_SETSIZE];
    if (fs->stand_in || sched_getaffinity(tid, sizeof allowed, allowed) != 0)
        return;
    *out = (struct affinity){.count = CPU_COUNT_S(sizeof allowed, allowed)};
    while (out->first < CPU_LIMIT && !CPU_ISSET_S((size_t)out->first, sizeof allowed, allowed))
        out->first++;
}

void allocation_read(struct procfs *fs, pid_t pid, struct allocation *out)
{
    *out = (struct allocation){
        .cores = (double)sysconf(_SC_NPROCESSORS_ONLN),
        .memory_bytes = (double)sysconf(_SC_PHYS_PAGES) * fs->page_bytes,
        .cores_source = "machine",
        .memory_source = "machine",
    };
    struct affinity affinity = {0};
    affinity_read(fs, pid, &affinity);
    if (affinity.count && affinity.count < out->cores) {
        out->cores = affinity.count;
        out->cores_source = "affinity";
    }
    static const char *const controllers[] = {"cpu", "memory"};
    struct cgroup_place places[COUNT_OF(controllers)];
    cgroup_locate(fs, pid, controllers, COUNT_OF(controllers), places);
    limit_cores(places[0], out);
    limit_memory(places[1], out);
}

void allocation_deinit(struct allocation *allocation)
{
    free(allocation->limit_directory);
    free(allocation->quota_directory);
    free(allocation->kills_path);
}
