#include "sampler/info/run_warnings.h"

#include "proc/base/text.h"
#include "writer/summary/summary.h"

static bool has_word(const text_array *command, const char *list)
{
    array_each (word, command)
        if (text_in_list(*word, list))
            return true;
    return false;
}

void warn_if_launcher(struct recorder *recorder, const text_array *command)
{
    static const struct {
        const char *programs, *with_word, *example;
    } launchers[] = {
        {"srun aprun jsrun ibrun", NULL, "runprof COMMAND"},
        {"mpirun mpiexec",
         "-H -host --host -hosts -hostfile --hostfile -machinefile --machinefile -f",
         "runprof COMMAND"},
        {"ssh rsh", NULL, "HOST runprof COMMAND"},
        {"docker podman kubectl", "run exec", "run IMAGE runprof COMMAND"},
        {"sbatch qsub bsub", NULL, "SCRIPT, with runprof in the script"},
    };
    const char *program = text_basename(command->items[0]);
    for (size_t i = 0; i < COUNT_OF(launchers); i++)
        if (text_in_list(program, launchers[i].programs) &&
            (!launchers[i].with_word || has_word(command, launchers[i].with_word)))
            recorder_warn(recorder, "launcher",
                          "%s has the work done elsewhere, so these figures leave it out. Put "
                          "runprof inside: %s %s",
                          program, program, launchers[i].example);
}

void warn_if_out_of_memory(struct recorder *recorder, const struct allocation *allocation,
                           double kills_before)
{
    const json_t *summary = recorder->summary;
    /* The cgroup may hold other jobs, so a kill in it says nothing about one that went well. */
    if (!(json_number_at(summary, "exit_status") > 0 || json_number_at(summary, "signal") > 0))
        return;
    double kills = allocation_oom_kills(allocation) - kills_before;
    if (kills > 0)
        recorder_warn(recorder, "out-of-memory",
                      "the kernel killed %.0f process%s in this job's cgroup for lack of memory. "
                      "The limit is %s, and the last peak measured was %s; the limit also counts "
                      "files in /dev/shm and other processes there",
                      kills, kills == 1 ? "" : "es", human_bytes(allocation->memory_bytes).text,
                      human_bytes(summary_metric(summary, METRIC_PEAK_MEMORY)).text);
}
