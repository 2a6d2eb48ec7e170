#include "sampler/sources/table.h"

#include "sampler/sources/cgroup.h"
#include "sampler/sources/node.h"
#include "sampler/sources/own_cgroup.h"

const struct source *const source_table[] = {
    &node_source,
    &cgroup_source,
    &own_cgroup_source,
    NULL,
};
