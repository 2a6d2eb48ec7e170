#include "sampler/info/rank_info.h"

#include <inttypes.h>
#include <unistd.h>

#include "proc/base/map.h"
#include "proc/base/text.h"
#include "proc/parse.h"

enum { ANCESTOR_LIMIT = 4, USUAL_CHOSEN_RANKS = 64 };

static const char *first_variable(const char *names)
{
    AUTO_TEXTS text_array list = {0};
    text_split(names, ' ', &list);
    array_each (name, &list) {
        const char *value = getenv(*name);
        if (value && *value)
            return value;
    }
    return NULL;
}

static long first_number(const char *names, long fallback)
{
    const char *text = first_variable(names);
    long number = fallback;
    AUTO_ERROR struct error *error = text ? parse_integer(text, 0, INT32_MAX, &number) : NULL;
    return error ? fallback : number;
}

/* MPICH's launcher tells a rank nothing that names the launch, but its proxies on every node are
 * given the same address to report to. */
static char *hydra_address(struct procfs *fs)
{
    struct process_stat stat = {.parent = getppid()};
    for (int i = 0; i < ANCESTOR_LIMIT && stat.parent > 1; i++) {
        AUTO_TEXTS text_array words = {0};
        read_arguments(fs, whole_process(stat.parent), &words);
        for (size_t k = 0; k + 1 < words.count; k++)
            if (text_equal(words.items[k], "--control-port"))
                return text_copy(words.items[k + 1]);
        if (read_stat(fs, whole_process(stat.parent), NULL, &stat))
            break;
    }
    return NULL;
}

/* Something that all ranks of one launch share, and no other launch does. Failing all else, that is
 * their parent. */
static char *launch_id(struct procfs *fs, const char *address)
{
    const char *named = first_variable("OMPI_MCA_orte_precondition_transports PMIX_NAMESPACE "
                                       "OMPI_MCA_ess_base_jobid PALS_APID PMI_JOBID PMI_KVSNAME");
    struct process_stat parent = {0};
    read_stat(fs, whole_process(getppid()), NULL, &parent);
    AUTO_FREE char *text = address || named
                               ? text_copy(address ? address : named)
                               : text_format("%d %" PRIu64, getppid(), parent.start_ticks);
    return text_format("%08" PRIx32, (uint32_t)hash_bytes(text, strlen(text)));
}

void rank_info_find(struct procfs *fs, struct rank_info *out)
{
    const char *job = first_variable("SLURM_JOB_ID SLURM_JOBID PBS_JOBID"),
               *step = first_variable("SLURM_STEP_ID SLURM_STEPID");
    AUTO_FREE char *address = getenv("PMI_RANK") ? hydra_address(fs) : NULL;
    /* mpirun's ranks inherit the variables of the script or daemon that started them. */
    bool by_mpirun = address || getenv("OMPI_COMM_WORLD_RANK");
    /* A batch script is task 0 with no step. */
    long task = first_number("SLURM_PROCID", -1);
    bool is_srun_task = task > 0 || (task == 0 && step);
    bool by_srun = job && is_srun_task && !by_mpirun;
    *out = (struct rank_info){
        .rank = first_number(
            by_srun ? "SLURM_PROCID" : "OMPI_COMM_WORLD_RANK PMI_RANK PMIX_RANK PALS_RANKID", -1),
        .ranks = first_number(
            by_srun ? "SLURM_STEP_NUM_TASKS SLURM_NTASKS" : "OMPI_COMM_WORLD_SIZE PMI_SIZE", 0),
    };
    if (by_srun && first_variable("SLURMD_NODENAME"))
        out->node = text_copy(first_variable("SLURMD_NODENAME"));
    if (job)
        out->job = text_copy(job);
    else if (out->rank >= 0)
        out->job = launch_id(fs, address);
    if (by_srun && step)
        out->step = text_copy(step);
    else if (out->rank >= 0)
        out->step = job && !by_srun ? launch_id(fs, address) : text_copy("0");
}

static void add_tag(json_t *tags, const char *key, const char *value)
{
    if (value && !json_object_get(tags, key))
        json_set_text(tags, key, value);
}

void rank_info_add_tags(const struct rank_info *rank_info, json_t *tags)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    add_tag(tags, "job", rank_info->job);
    if (rank_info->rank >= 0) {
        add_tag(tags, "step", rank_info->step);
        add_tag(tags, "rank", short_text_format("%ld", rank_info->rank).text);
        add_tag(tags, "ranks",
                rank_info->ranks ? short_text_format("%ld", rank_info->ranks).text : NULL);
        add_tag(tags, "node", rank_info->node ? rank_info->node : host);
    }
    add_tag(tags, "workflow", first_variable("CYLC_WORKFLOW_ID CYLC_SUITE_NAME"));
    add_tag(tags, "task", first_variable("CYLC_TASK_NAME"));
    add_tag(tags, "cycle", first_variable("CYLC_TASK_CYCLE_POINT"));
}

struct error *rank_info_is_chosen(const struct rank_info *rank_info, const char *list, bool *out)
{
    long rank = rank_info->rank > 0 ? rank_info->rank : 0, low, high;
    long stride = 1 + (rank_info->ranks - 1) / USUAL_CHOSEN_RANKS;
    *out = list ? text_equal(list, "all") : rank % stride == 0;
    AUTO_TEXTS text_array ranges = {0};
    if (list && !*out)
        text_split(list, ',', &ranges);
    array_each (range, &ranges) {
        char *dash = strchr(*range, '-');
        if (dash)
            *dash = '\0';
        TRY(parse_integer(*range, 0, INT32_MAX, &low));
        TRY(parse_integer(dash ? dash + 1 : *range, low, INT32_MAX, &high));
        *out |= rank >= low && rank <= high;
    }
    return NULL;
}
