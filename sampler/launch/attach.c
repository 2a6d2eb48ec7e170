#include "sampler/launch/attach.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

#include "proc/base/text.h"
#include "writer/summary/summary.h"

struct error *attach_check(struct procfs *fs, pid_t pid, text_array *command)
{
    struct process_status status;
    struct process_stat stat;
    if (kill(pid, 0) != 0 && errno == EPERM)
        return error_format("--pid: process %d is another user's", pid);
    if (isnan(read_cpu_seconds(fs, pid)) || read_status(fs, whole_process(pid), NULL, &status) ||
        read_stat(fs, whole_process(pid), NULL, &stat) || (stat.state == 'Z' && stat.threads <= 1))
        return error_format("--pid: no process %d is running", pid);
    read_arguments(fs, whole_process(pid), command);
    if (!command->count)
        *array_push(command) = text_copy(status.name);
    return NULL;
}

void attach_set_baseline(struct tree *tree)
{
    array_each (item, &tree->processes) {
        struct process *process = *item;
        for (int i = 0; i < COUNTER_COUNT; i++) {
            process->program.base[i] = known_or(process->totals.own[i], 0);
            tree->baseline[i] += known_or(process->totals.total[i], 0);
        }
        process->program.unseen_base_s = process_totals_unseen_cpu(&process->totals);
        /* Its high-water mark tells of a time before we came. */
        memory_estimate_end_tick(&process->memory);
        array_each (thread, &process->threads)
            memcpy(thread->written, thread->counters, sizeof thread->written);
    }
}

static long whole(const json_t *summary, enum metric metric, double scale)
{
    return (long)known_or(summary_metric(summary, metric) * scale, 0);
}

void attach_fill_usage(struct job *job, const json_t *summary)
{
    job->end_s = job->start_s + summary_metric(summary, METRIC_WALL);
    job->usage = (struct rusage){
        .ru_utime.tv_usec = whole(summary, METRIC_USER, 1e6),
        .ru_stime.tv_usec = whole(summary, METRIC_SYSTEM, 1e6),
        .ru_maxrss = whole(summary, METRIC_LARGEST_PROCESS, 1 / KIB),
        .ru_minflt = whole(summary, METRIC_MINOR_FAULTS, 1),
        .ru_majflt = whole(summary, METRIC_MAJOR_FAULTS, 1),
        .ru_inblock = whole(summary, METRIC_STORAGE_READ, 1 / 512.0),
        .ru_oublock = whole(summary, METRIC_STORAGE_WRITE, 1 / 512.0),
        .ru_nvcsw = whole(summary, METRIC_VOLUNTARY_SWITCHES, 1),
        .ru_nivcsw = whole(summary, METRIC_INVOLUNTARY_SWITCHES, 1),
    };
}
