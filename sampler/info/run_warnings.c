#include "sampler/info/run_warnings.h"

#include "proc/base/text.h"
#include "sampler/info/scheduler.h"

static bool has_word(const text_array *command, const char *list)
{
    array_each (word, command)
        if (text_in_list(*word, list))
            return true;
    return false;
}

static void warn(struct recorder *recorder, const char *program, const char *usage)
{
    recorder_warn(recorder, "launcher",
                  "%s has the work done elsewhere, so these figures leave it out. Put runprof "
                  "inside: %s %s",
                  program, program, usage);
}

/* Distributions add an ending, as in mpirun.openmpi. */
static bool is_mpirun(const char *program)
{
    AUTO_FREE char *stem = text_slice(program, strcspn(program, "."));
    return text_in_list(stem, "mpirun mpiexec mpiexec_mpt orterun prterun");
}

static bool names_hosts(const text_array *command)
{
    array_each (word, command)
        if (text_after(*word, "--host") || text_after(*word, "--machinefile"))
            return true;
    return has_word(command, "-H -host -hosts -hostfile -machinefile -machine -f");
}

void warn_if_ranks_are_elsewhere(struct recorder *recorder, const text_array *command)
{
    const char *program = command->count ? text_basename(command->items[0]) : "";
    if (text_in_list(program, "srun aprun jsrun lrun ibrun blaunch pbsdsh"))
        warn(recorder, program, "runprof COMMAND, or likewise inside an mpirun that calls it");
    if (text_equal(program, "flux") && has_word(command, "run submit"))
        warn(recorder, program, "run runprof COMMAND");
    if (!is_mpirun(program))
        return;
    size_t nodes = scheduler_nodes();
    if (nodes > 1)
        recorder_warn(
            recorder, "launcher",
            "this job has %zu nodes, and these figures leave out the ranks that %s starts "
            "on the others. Put runprof inside: %s runprof COMMAND",
            nodes, program, program);
    else if (names_hosts(command))
        warn(recorder, program, "runprof COMMAND");
}

void warn_if_launcher(struct recorder *recorder, const text_array *command)
{
    static const struct {
        const char *programs, *with_word, *usage;
    } others[] = {
        {"ssh rsh", NULL, "HOST runprof COMMAND"},
        {"docker podman kubectl", "run exec", "run IMAGE runprof COMMAND"},
        {"sbatch qsub bsub", NULL, "SCRIPT, with runprof in the script"},
        {"flux", "batch", "batch SCRIPT, with runprof in the script"},
    };
    const char *program = text_basename(command->items[0]);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (text_in_list(program, others[i].programs) &&
            (!others[i].with_word || has_word(command, others[i].with_word)))
            warn(recorder, program, others[i].usage);
    warn_if_ranks_are_elsewhere(recorder, command);
}
