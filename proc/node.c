#include "proc/node.h"

#include <libproc2/meminfo.h>
#include <libproc2/misc.h>
#include <libproc2/stat.h>
#include <math.h>
#include <unistd.h>

#include "proc/base/text.h"
#include "proc/base/units.h"
#include "proc/parse.h"

static void read_memory(struct node *node, struct node_sample *out)
{
    enum meminfo_item items[] = {MEMINFO_MEM_AVAILABLE, MEMINFO_MEM_TOTAL};
    if (!node->memory && procps_meminfo_new(&node->memory) < 0)
        return;
    const struct meminfo_stack *stack = procps_meminfo_select(node->memory, items, COUNT_OF(items));
    if (stack) {
        out->available_bytes = (double)stack->head[0].result.ul_int * KIB;
        out->total_bytes = (double)stack->head[1].result.ul_int * KIB;
    }
}

static void read_cpu(struct node *node, struct node_sample *out)
{
    enum stat_item items[] = {STAT_TIC_IOWAIT, STAT_TIC_STOLEN, STAT_TIC_USER,   STAT_TIC_NICE,
                              STAT_TIC_SYSTEM, STAT_TIC_IRQ,    STAT_TIC_SOFTIRQ};
    if (!node->cpu && procps_stat_new(&node->cpu) < 0)
        return;
    const struct stat_stack *stack = procps_stat_select(node->cpu, items, COUNT_OF(items));
    if (!stack)
        return;
    double ticks_per_s = (double)sysconf(_SC_CLK_TCK);
    out->io_wait_s = (double)stack->head[0].result.ull_int / ticks_per_s;
    out->stolen_s = (double)stack->head[1].result.ull_int / ticks_per_s;
    out->busy_s = 0;
    for (size_t i = 2; i < COUNT_OF(items); i++)
        out->busy_s += (double)stack->head[i].result.ull_int / ticks_per_s;
}

void node_read(struct node *node, struct node_sample *out)
{
    *out = (struct node_sample){NAN, NAN, NAN, NAN, NAN, NAN};
    read_memory(node, out);
    read_cpu(node, out);
    if (procps_loadavg(&out->load, NULL, NULL) < 0)
        out->load = NAN;
}

void node_deinit(struct node *node)
{
    if (node->memory)
        procps_meminfo_unref(&node->memory);
    if (node->cpu)
        procps_stat_unref(&node->cpu);
}

/* Not through libproc2, whose reader of processes brings in libsystemd and six more libraries. */
void node_list_processes(struct procfs *fs, kinship_array *out)
{
    pid_array pids = {0};
    struct process_stat stat;
    procfs_list_tasks(fs, 0, &pids);
    array_each (pid, &pids)
        if (read_stat(fs, whole_process(*pid), NULL, &stat) == 0)
            *array_push(out) = (struct kinship){*pid, stat.parent};
    array_free(&pids);
}

static char *cpu_field(const char *text, const char *label)
{
    const char *line = strstr(text, label), *colon = line ? strchr(line, ':') : NULL;
    if (!colon)
        return NULL;
    AUTO_FREE char *value = text_format("%.*s", (int)strcspn(colon + 1, "\n"), colon + 1);
    return text_copy(text_trim(value));
}

char *node_cpu_model(struct procfs *fs)
{
    /* The first page names the model; the whole file takes long on a machine with many cores. */
    int descriptor = procfs_open_regular(fs, 0, "cpuinfo");
    if (descriptor < 0)
        return NULL;
    char text[2048] = "";
    ssize_t length = read(descriptor, text, sizeof text - 1);
    close(descriptor);
    char *name = length > 0 ? cpu_field(text, "model name") : NULL;
    if (name)
        return name;
    /* Arm's kernels give only the numbers of the maker and of the design. */
    AUTO_FREE char *maker = cpu_field(text, "CPU implementer");
    AUTO_FREE char *part = cpu_field(text, "CPU part");
    return maker && part ? text_format("Arm implementer %s, part %s", maker, part) : NULL;
}

char *node_boot_id(struct procfs *fs)
{
    if (procfs_read(fs, whole_process(0), "sys/kernel/random/boot_id", NULL))
        return NULL;
    return text_copy(text_trim(fs->text.data));
}

double node_rss_drift_bytes(struct procfs *fs)
{
    if (procfs_read(fs, whole_process(0), "sys/kernel/osrelease", NULL) != 0)
        return 0;
    char *rest;
    long major = strtol(buffer_text(&fs->text), &rest, 10);
    long minor = *rest == '.' ? strtol(rest + 1, NULL, 10) : 0;
    if (major < 6 || (major == 6 && minor < 2))
        return 0;
    double cpus = (double)sysconf(_SC_NPROCESSORS_ONLN);
    return cpus * fmax(32, 2 * cpus) * fs->page_bytes;
}
