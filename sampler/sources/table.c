#include "sampler/sources/table.h"

#include "sampler/sources/cgroup.h"
#include "sampler/sources/gpu.h"
#include "sampler/sources/node.h"
#include "sampler/sources/own_cgroup.h"
#include "sampler/sources/traffic/network.h"
#include "sampler/sources/traffic/node_traffic.h"

const struct source *const source_table[] = {
    &node_source,    &cgroup_source, &own_cgroup_source,
    &network_source, &fabric_source, &nfs_source,
    &lustre_source,  &gpu_source,    NULL,
};
