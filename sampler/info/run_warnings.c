#include "sampler/info/run_warnings.h"

#include "proc/base/text.h"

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
