#include "sampler/info/launchers.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "proc/base/file.h"
#include "proc/base/text.h"
#include "proc/parse.h"
#include "sampler/info/variables.h"

enum { ANCESTOR_LIMIT = 4 };

#define PMI_LAUNCH "PMIX_NAMESPACE PMI_JOBID PMI_KVSNAME"

/* The first that fits counts. A rank inherits the variables of whatever started its launcher's
 * daemon, so mpirun comes before the schedulers' own; and those also speak PMI, or imitate PALS. */
static const struct launcher launchers[] = {
    {"jsrun", .rank = "JSM_NAMESPACE_RANK", .ranks = "JSM_NAMESPACE_SIZE",
     .ranks_on_node = "JSM_NAMESPACE_LOCAL_SIZE", .launch = PMI_LAUNCH},
    {"Open MPI", .rank = "OMPI_COMM_WORLD_RANK", .ranks = "OMPI_COMM_WORLD_SIZE",
     .ranks_on_node = "OMPI_COMM_WORLD_LOCAL_SIZE",
     .launch = "OMPI_MCA_orte_precondition_transports PMIX_NAMESPACE OMPI_MCA_ess_base_jobid",
     .starts_mpi_once = "OMPI_COMM_WORLD_RANK"},
    {"Intel MPI", .sign = "I_MPI_HYDRA_UUID", .rank = "PMI_RANK", .ranks = "PMI_SIZE",
     .ranks_on_node = "MPI_LOCALNRANKS", .launch = "I_MPI_HYDRA_UUID", .starts_mpi_once = "PMI_FD"},
    {"MPICH", .sign = "MPI_LOCALNRANKS", .rank = "PMI_RANK", .ranks = "PMI_SIZE",
     .ranks_on_node = "MPI_LOCALNRANKS", .launch = PMI_LAUNCH, .starts_mpi_once = "PMI_FD"},
    {"Flux", .rank = "FLUX_TASK_RANK", .ranks = "FLUX_JOB_SIZE", .launch = "FLUX_JOB_ID"},
    {"srun", .sign = "SLURM_JOB_ID SLURM_JOBID", .rank = "SLURM_PROCID",
     .ranks = "SLURM_STEP_NUM_TASKS SLURM_NTASKS", .launch = "SLURM_STEP_ID SLURM_STEPID",
     .starts_mpi_once = "PMI_FD", .is_srun = true},
    {"PALS", .rank = "PALS_RANKID", .ranks = "PMI_SIZE", .ranks_on_node = "PALS_LOCAL_SIZE",
     .launch = "PALS_APID"},
    {"PMI", .rank = "PMI_RANK PMIX_RANK", .ranks = "PMI_SIZE", .launch = PMI_LAUNCH},
    {"blaunch", .sign = "LSB_JOBID", .rank = "LSF_PM_TASKID", .first_rank = 1},
};

/* The shell of `srun --pty` is task 0, but what is typed into it is no rank. A further srun hands
 * the shell's variables on to its own tasks, which have no terminal. */
static bool is_in_srun_shell(struct procfs *fs)
{
    if (!variable_text("SLURM_PTY_PORT"))
        return false;
    struct process_stat task, own;
    pid_t pid = (pid_t)variable_number("SLURM_TASK_PID", 0);
    if (!pid || read_stat(fs, whole_process(pid), NULL, &task) ||
        read_stat(fs, whole_process(getpid()), NULL, &own))
        return true;
    AUTO_CLOSE int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return terminal >= 0 && !text_equal(task.name, own.name);
}

const struct launcher *launcher_find(struct procfs *fs)
{
    for (const struct launcher *row = launchers; row < launchers + COUNT_OF(launchers); row++) {
        long rank = variable_number(row->rank, -1);
        if (rank < row->first_rank || (row->sign && !variable_text(row->sign)))
            continue;
        if (!row->is_srun || rank > 0)
            return row;
        /* A batch script is task 0 with no step, and salloc's shell has one out of range. */
        if (variable_text(row->launch))
            return variable_number(row->launch, -1) < 0 || is_in_srun_shell(fs) ? NULL : row;
    }
    return NULL;
}

static pid_t parent_of(struct procfs *fs, pid_t pid)
{
    struct process_stat stat;
    return read_stat(fs, whole_process(pid), NULL, &stat) ? 0 : stat.parent;
}

/* MPICH's launcher tells a rank nothing that names the launch, but its proxies on every node are
 * given the same address to report to. */
static char *hydra_address(struct procfs *fs)
{
    pid_t pid = getppid();
    for (int i = 0; i < ANCESTOR_LIMIT && pid > 1; i++, pid = parent_of(fs, pid)) {
        AUTO_TEXTS text_array words = {0};
        read_arguments(fs, whole_process(pid), &words);
        for (size_t k = 0; k + 1 < words.count; k++)
            if (text_equal(words.items[k], "--control-port"))
                return text_copy(words.items[k + 1]);
    }
    return NULL;
}

char *launcher_launch(const struct launcher *launcher, struct procfs *fs)
{
    char *address = text_after(launcher->rank, "PMI_RANK") ? hydra_address(fs) : NULL;
    if (address || !launcher->launch)
        return address;
    if (variable_text(launcher->launch))
        return text_copy(variable_text(launcher->launch));
    /* Failing all else, the ranks share their parent. */
    struct process_stat parent = {0};
    read_stat(fs, whole_process(getppid()), NULL, &parent);
    return launcher->is_srun ? NULL : text_format("%d %" PRIu64, getppid(), parent.start_ticks);
}

static bool has_variable_among(const struct buffer *environment, const char *names)
{
    for (size_t at = 0; at < environment->length; at += strlen(environment->data + at) + 1) {
        const char *entry = environment->data + at;
        AUTO_FREE char *name = text_slice(entry, strcspn(entry, "="));
        if (text_in_list(name, names))
            return true;
    }
    return false;
}

pid_t launcher_daemon(const struct launcher *launcher, struct procfs *fs)
{
    pid_t pid = getppid();
    for (int i = 0; i < ANCESTOR_LIMIT && pid > 1; i++, pid = parent_of(fs, pid)) {
        if (procfs_read_list(fs, whole_process(pid), "environ", NULL))
            break;
        if (!has_variable_among(&fs->text, launcher->rank))
            return pid;
    }
    return 0;
}
