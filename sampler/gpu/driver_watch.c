#include "sampler/gpu/driver_watch.h"

#include <errno.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "proc/base/file.h"
#include "proc/base/text.h"
#include "proc/maps.h"
#include "proc/namespaces.h"

/* Past this CPU time, a process waits for its look, which the brief ones never get. */
#define ALLOWANCE_S 0.002
#define BUDGET 0.0001
#define LONGEST_WAIT_S 0.5

static const struct {
    const char *name;
    enum gpu_driver driver;
} libraries[] = {
    {"/libcuda.so", GPU_DRIVER_NVIDIA},          {"/libnvidia-opencl.so", GPU_DRIVER_NVIDIA},
    {"/libnvidia-glcore.so", GPU_DRIVER_NVIDIA}, {"/libnvidia-eglcore.so", GPU_DRIVER_NVIDIA},
    {"/libhsa-runtime64.so", GPU_DRIVER_OTHER},  {"/libze_intel_gpu.so", GPU_DRIVER_OTHER},
    {"/libigdrcl.so", GPU_DRIVER_OTHER},
};

/* `place` is set to the library's name within the text of `maps`. */
static enum gpu_driver driver_in(const char *maps, const char **place)
{
    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        *place = strstr(maps, libraries[i].name);
        if (*place)
            return libraries[i].driver;
    }
    return GPU_DRIVER_NONE;
}

bool driver_is_mapped(struct procfs *fs, pid_t pid)
{
    const char *place;
    return procfs_read_list(fs, whole_process(pid), "maps", NULL) == 0 &&
           driver_in(buffer_text(&fs->text), &place) == GPU_DRIVER_NVIDIA;
}

static char *folder_at(const char *maps, const char *place)
{
    const char *line = memrchr(maps, '\n', (size_t)(place - maps));
    const char *path = strchr(line ? line : maps, '/');
    return text_slice(path, (size_t)(place - path));
}

static void look_at(struct driver_watch *watch, struct procfs *fs, const struct process *process)
{
    int code = procfs_read_list(fs, process_memory_task(process), "maps", NULL);
    watch->is_blind |= process->hidden || code == EACCES || code == EPERM;
    const char *place;
    enum gpu_driver driver = code ? GPU_DRIVER_NONE : driver_in(buffer_text(&fs->text), &place);
    if (driver <= watch->found)
        return;
    watch->found = driver;
    if (driver != GPU_DRIVER_NVIDIA)
        return;
    AUTO_FREE char *folder = folder_at(buffer_text(&fs->text), place);
    /* Another user's process, or a container, must not choose the code that we run. */
    if (process->memory.status.uid == geteuid() && !namespaces_differ(fs, process->pid))
        watch->folder = text_copy(folder);
}

static double library_size(const struct process *process)
{
    const struct process_status *status = &process->memory.status;
    return process->memory.known
               ? known_or(status->library_bytes, known_or(status->virtual_bytes, -1))
               : -1;
}

void driver_watch_look(struct driver_watch *watch, struct tree *tree)
{
    double cpu_s = tree->recorder->summarizer.last[METRIC_CPU].number;
    if (watch->found == GPU_DRIVER_NVIDIA || (cpu_s == watch->tree_cpu_s && !watch->has_waiting))
        return;
    watch->tree_cpu_s = cpu_s;
    watch->has_waiting = false;
    array_each (item, &tree->processes) {
        struct process *process = *item;
        struct library_look *look = &process->library_look;
        if (!process_is_living(process) || library_size(process) == look->bytes)
            continue;
        if (!look->due_s)
            look->due_s = tree->now_s + LONGEST_WAIT_S;
        bool is_due = tree->now_s >= look->due_s;
        if (!is_due && watch->spent_s > ALLOWANCE_S + BUDGET * tree->now_s) {
            watch->has_waiting = true;
            continue;
        }
        double before_s = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
        look_at(watch, tree->fs, process);
        watch->spent_s += is_due ? 0 : clock_seconds(CLOCK_THREAD_CPUTIME_ID) - before_s;
        *look = (struct library_look){library_size(process)};
    }
}
