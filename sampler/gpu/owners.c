#include "sampler/gpu/owners.h"

#include <unistd.h>

#include "proc/base/text.h"
#include "sampler/gpu/driver_watch.h"

/* The kernel gives its first pid namespace a fixed number. */
#define MACHINE_PID_NAMESPACE "pid:[4026531836]"
/* An idle display server holds a few MiB on every GPU of many nodes. */
#define IDLE_DISPLAY_BYTES (32 * MIB)
/* About the least that a CUDA context takes, and the most that a driver reserves. */
#define CONTEXT_BYTES (200 * MIB)
#define RESERVE_BYTES GIB

void gpu_owners_init(struct gpu_owners *owners, struct tree *tree)
{
    bool in_container = procfs_read_link(tree->fs, getpid(), "ns/pid") == 0 &&
                        !text_equal(buffer_text(&tree->fs->text), MACHINE_PID_NAMESPACE);
    *owners = (struct gpu_owners){tree, in_container, !in_container};
}

void gpu_owners_note_job(struct gpu_owners *owners)
{
    map_deinit(&owners->members);
    owners->members = (struct map){0};
    array_each (process, &owners->tree->processes)
        map_set_number(&owners->members, (uint64_t)(*process)->pid,
                       (uintptr_t)((*process)->program.row + 2));
}

/* One pid that names a process with the driver shows that they are all ours. */
void gpu_owners_test_pids(struct gpu_owners *owners, const struct gpu_reading *reading)
{
    array_each (device, &reading->devices) {
        for (size_t i = 0; i < (*device)->process_count && !owners->trusts_pids; i++) {
            const struct gpu_process *process = &(*device)->processes[i];
            owners->trusts_pids = process->pid > 0 && process->bytes > 0 &&
                                  driver_is_mapped(owners->tree->fs, process->pid);
        }
    }
}

/* In a container, the driver may name the thread that made the context. */
static pid_t process_of_thread(struct procfs *fs, pid_t tid)
{
    if (tid <= 0 || procfs_read(fs, whole_process(tid), "status", NULL) != 0)
        return tid;
    const char *line = strstr(buffer_text(&fs->text), "\nTgid:");
    return line ? (pid_t)strtol(line + strlen("\nTgid:"), NULL, 10) : tid;
}

static bool find_member(const struct gpu_owners *owners, pid_t pid, struct gpu_holding *out)
{
    const struct process *process = tree_find(owners->tree, pid);
    uintptr_t noted = map_number(&owners->members, (uint64_t)pid);
    out->pid = pid;
    out->process = process ? process->program.row : (long)noted - 2;
    return process || noted;
}

static bool is_jobs(const struct gpu_owners *owners, pid_t pid, struct gpu_holding *out)
{
    return owners->trusts_pids &&
           (find_member(owners, pid, out) ||
            (owners->in_container &&
             find_member(owners, process_of_thread(owners->tree->fs, pid), out)));
}

struct gpu_occupancy gpu_owners_of(const struct gpu_owners *owners, const struct gpu_device *device)
{
    struct gpu_occupancy found = {0};
    double listed_bytes = 0;
    for (size_t i = 0; i < device->process_count; i++) {
        const struct gpu_process *process = &device->processes[i];
        struct gpu_holding holding = {.bytes = process->bytes};
        listed_bytes += process->bytes;
        if (is_jobs(owners, process->pid, &holding)) {
            *array_push(&found.holdings) = holding;
            found.bytes += process->bytes;
            found.utilization += process->utilization;
        } else if (process->context != GPU_DRAWS || !(process->bytes < IDLE_DISPLAY_BYTES)) {
            found.has_strangers = true;
            if (found.stranger_count++ < MOST_GPU_STRANGERS)
                found.strangers[found.stranger_count - 1] = process->pid;
        }
    }
    found.unlisted_bytes =
        device->used_bytes - listed_bytes - (device->used_has_reserve ? RESERVE_BYTES : 0);
    /* A driver that translates pids leaves out those that have none in our namespace. */
    found.has_unlisted =
        (owners->in_container || !device->lists_processes) && found.unlisted_bytes > CONTEXT_BYTES;
    found.is_unknown = !device->lists_processes || !owners->trusts_pids;
    return found;
}

void gpu_owners_deinit(struct gpu_owners *owners)
{
    map_deinit(&owners->members);
}
