/* Linked into a second runprof, against which the benchmark weighs the sources: it has only the
 * node and the job's limits. */
#include "sampler/sources/cgroup.h"
#include "sampler/sources/node.h"
#include "sampler/sources/table.h"
#include "sampler/sources/traffic/network_start.h"

const struct source *const source_table[] = {&node_source, &cgroup_source, NULL};

void network_start_read(struct procfs *fs, bool is_attached, struct network_start *out)
{
    (void)fs;
    *out = (struct network_start){.is_attached = is_attached};
}
