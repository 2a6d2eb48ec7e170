#include "sampler/info/scheduler.h"

#include "proc/base/file.h"
#include "proc/base/map.h"
#include "proc/base/text.h"
#include "sampler/info/variables.h"

enum { NODE_FILE_LIMIT_BYTES = 64 << 20 };

/* LSF gives the index 0 to a job that is in no array. */
static const char *lsf_index(void)
{
    return variable_number("LSB_JOBINDEX", 0) ? variable_text("LSB_JOBINDEX") : NULL;
}

char *scheduler_job(void)
{
    const char *id = variable_text("SLURM_JOB_ID SLURM_JOBID PBS_JOBID");
    if (id)
        return text_copy(id);
    if ((id = variable_text("LSB_JOBID")))
        return lsf_index() ? text_format("%s[%s]", id, lsf_index()) : text_copy(id);
    if (!(id = variable_text("FLUX_JOB_ID")))
        return NULL;
    /* Flux takes a plain f too, which is easier to type. */
    return text_after(id, "ƒ") ? text_format("f%s", text_after(id, "ƒ")) : text_copy(id);
}

void scheduler_array(const char **id, const char **index)
{
    *index = variable_text("SLURM_ARRAY_TASK_ID PBS_ARRAY_INDEX PBS_ARRAYID");
    if (!*index)
        *index = lsf_index();
    *id = *index ? variable_text("SLURM_ARRAY_JOB_ID PBS_ARRAY_ID LSB_JOBID") : NULL;
}

/* Counts the distinct ones among every `stride`th piece. */
static size_t count_hosts(const char *list, char separator, size_t stride)
{
    AUTO_TEXTS text_array pieces = {0};
    struct map seen = {0};
    size_t count = 0;
    text_split(list, separator, &pieces);
    for (size_t i = 0; i < pieces.count; i += stride) {
        uint64_t key = hash_bytes(pieces.items[i], strlen(pieces.items[i]));
        count += *pieces.items[i] && !map_number(&seen, key);
        map_set_number(&seen, key, 1);
    }
    map_deinit(&seen);
    return count;
}

size_t scheduler_nodes(void)
{
    /* Each host is followed by its number of slots. */
    const char *hosts = variable_text("LSB_MCPU_HOSTS"), *path = variable_text("PBS_NODEFILE");
    long count = variable_number("SLURM_JOB_NUM_NODES SLURM_NNODES FLUX_JOB_NNODES", 0);
    if (count)
        return (size_t)count;
    if (hosts)
        return count_hosts(hosts, ' ', 2);
    AUTO_BUFFER struct buffer lines = {0};
    AUTO_ERROR struct error *error = path ? file_read(path, NODE_FILE_LIMIT_BYTES, &lines) : NULL;
    return !error && lines.length ? count_hosts(lines.data, '\n', 1) : 0;
}
