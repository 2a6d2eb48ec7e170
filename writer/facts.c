#include "writer/facts.h"

#include "proc/base/text.h"

const struct fact_info fact_table[FACT_COUNT] = {
    [FACT_COMPLETE] = {"complete"},
    [FACT_EXIT_STATUS] = {"exit_status"},
    [FACT_SIGNAL] = {"signal"},
    [FACT_INTERRUPTED] = {"interrupted"},
    [FACT_FAILED] = {"failed"},
    [FACT_OOM_KILLS] = {"oom_kills"},
    [FACT_LAST_OOM_KILL] = {"last_oom_kill_s"},
    [FACT_PROFILER_CPU] = {"profiler_cpu_s"},
    [FACT_COMMAND_CPU] = {"command_cpu_s"},
    [FACT_UNSEEN_WAKEUPS] = {"unseen_voluntary_switches"},
    [FACT_UNSEEN_PREEMPTIONS] = {"unseen_involuntary_switches"},
    [FACT_LARGEST_REAPED] = {"largest_reaped_bytes"},
    [FACT_LARGEST_SEEN] = {"largest_seen_bytes"},
    [FACT_LARGEST_SHARED] = {"largest_shared_bytes"},
    [FACT_UNRESOLVED] = {"unresolved_bytes"},
    [FACT_LARGEST_REPEATED] = {"largest_repeated_bytes"},
    [FACT_SHARED_CEILING] = {"shared_ceiling_bytes"},
    [FACT_RSS_DRIFT] = {"rss_drift_bytes"},
    [FACT_PSS_SOURCE] = {"pss_source"},
    [FACT_LACKS_CHILDREN_FILES] = {"lacks_children_files"},
    [FACT_OWN_NETWORK_RECEIVED] = {"own_network.received_bytes"},
    [FACT_OWN_NETWORK_SENT] = {"own_network.sent_bytes"},
    [FACT_OWN_NETWORK_LOOPBACK] = {"own_network.loopback_bytes"},
    [FACT_OWN_NETWORK_FROM] = {"own_network.from_s"},
    [FACT_OWN_NETWORK_STATE] = {"own_network.state"},
    [FACT_NETWORK_RECEIVED] = {"network.received_bytes"},
    [FACT_NETWORK_SENT] = {"network.sent_bytes"},
    [FACT_NETWORK_LOOPBACK] = {"network.loopback_bytes"},
    [FACT_NETWORK_FROM] = {"network.from_s"},
    [FACT_NETWORK_STATE] = {"network.state"},
    [FACT_FABRIC_RECEIVED] = {"fabric.received_bytes"},
    [FACT_FABRIC_SENT] = {"fabric.sent_bytes"},
    [FACT_FABRIC_FROM] = {"fabric.from_s"},
    [FACT_FABRIC_STATE] = {"fabric.state"},
    [FACT_NFS_READ] = {"nfs.read_bytes"},
    [FACT_NFS_WRITTEN] = {"nfs.written_bytes"},
    [FACT_NFS_REQUESTS] = {"nfs.requests"},
    [FACT_NFS_TIME] = {"nfs.request_s"},
    [FACT_NFS_FROM] = {"nfs.from_s"},
    [FACT_NFS_STATE] = {"nfs.state"},
    [FACT_LUSTRE_READ] = {"lustre.read_bytes"},
    [FACT_LUSTRE_WRITTEN] = {"lustre.written_bytes"},
    [FACT_LUSTRE_METADATA] = {"lustre.metadata_calls"},
    [FACT_LUSTRE_FROM] = {"lustre.from_s"},
    [FACT_LUSTRE_STATE] = {"lustre.state"},
    [FACT_PSS_SCANS] = {"sampling.sweeps", "sampling", "sweeps"},
    [FACT_PSS_SCAN_TIME] = {"sampling.sweep_s", "sampling", "sweep_s"},
    [FACT_STACKS_HZ] = {"stacks.hz", "stacks", "hz"},
    [FACT_STACKS_LOWEST_HZ] = {"stacks.lowest_hz", "stacks", "lowest_hz"},
    [FACT_STACKS_SAMPLES] = {"stacks.samples", "stacks", "samples"},
    [FACT_STACKS_INCOMPLETE] = {"stacks.incomplete", "stacks", "incomplete"},
    [FACT_STACKS_DROPPED] = {"stacks.dropped", "stacks", "dropped"},
    [FACT_STACKS_PYTHON] = {"stacks.python", "stacks", "python"},
    [FACT_STACKS_TORN] = {"stacks.torn", "stacks", "torn"},
    [FACT_STACKS_HANDLER_TIME] = {"stacks.handler_s", "stacks", "handler_s"},
};

int fact_find(const char *name)
{
    for (int fact = 0; fact < FACT_COUNT; fact++)
        if (text_equal(name, fact_table[fact].name))
            return fact;
    return -1;
}
