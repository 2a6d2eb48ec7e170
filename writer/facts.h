/* What a run learns that belongs to no moment: how it ended, what wait4 said, and how it was
 * measured. Each is a row, and a later one replaces an earlier. */
#pragma once

enum fact {
    FACT_COMPLETE, /* 1 once the recording has reached its end */
    FACT_EXIT_STATUS,
    FACT_SIGNAL,
    FACT_INTERRUPTED,   /* a battery's run that was asked to stop */
    FACT_ASKED_TO_STOP, /* any run that was, whatever its status then */
    FACT_FAILED,        /* a battery's run that could not be made */
    FACT_OOM_KILLS,     /* in the job's cgroup, during the run */
    FACT_LAST_OOM_KILL, /* when the latest of those was noticed */
    FACT_PROFILER_CPU,
    FACT_PROFILER_MEMORY,
    FACT_COMMAND_CPU,    /* of the command and those that it waited for */
    FACT_UNSEEN_WAKEUPS, /* known only from wait4, and so not in the tree's rows */
    FACT_UNSEEN_PREEMPTIONS,
    FACT_LARGEST_REAPED,   /* the highest ru_maxrss */
    FACT_LARGEST_SEEN,     /* the highest mark that a sample saw */
    FACT_LARGEST_SHARED,   /* what that process shared */
    FACT_UNRESOLVED,       /* the most that the tree may have held, unmeasured */
    FACT_LARGEST_REPEATED, /* what the largest mapped a second time, touched or not */
    FACT_SHARED_CEILING,   /* the most that it may have held, with shared memory that none maps */
    FACT_TMPFS,            /* the most in its files in any tmpfs that nothing mapped, by estimate */
    FACT_RSS_DRIFT,        /* how far the kernel's marks may be off on this machine */
    FACT_PSS_SOURCE,       /* an enum pss_source */
    FACT_LACKS_CHILDREN_FILES,
    /* See traffic.h. */
    FACT_OWN_NETWORK_RECEIVED,
    FACT_OWN_NETWORK_SENT,
    FACT_OWN_NETWORK_LOOPBACK,
    FACT_OWN_NETWORK_FROM,
    FACT_OWN_NETWORK_STATE,
    FACT_NETWORK_RECEIVED,
    FACT_NETWORK_SENT,
    FACT_NETWORK_LOOPBACK,
    FACT_NETWORK_FROM,
    FACT_NETWORK_STATE,
    FACT_FABRIC_RECEIVED,
    FACT_FABRIC_SENT,
    FACT_FABRIC_FROM,
    FACT_FABRIC_STATE,
    FACT_NFS_READ,
    FACT_NFS_WRITTEN,
    FACT_NFS_REQUESTS,
    FACT_NFS_TIME,
    FACT_NFS_FROM,
    FACT_NFS_STATE,
    FACT_LUSTRE_READ,
    FACT_LUSTRE_WRITTEN,
    FACT_LUSTRE_METADATA,
    FACT_LUSTRE_FROM,
    FACT_LUSTRE_STATE,

    FACT_GPU_STATE, /* an enum gpu_state */
    FACT_PSS_SCANS,
    FACT_PSS_SCAN_TIME,
    FACT_STACKS_HZ,
    FACT_STACKS_LOWEST_HZ,
    FACT_STACKS_SAMPLES,
    FACT_STACKS_INCOMPLETE,
    FACT_STACKS_DROPPED,
    FACT_STACKS_PYTHON,
    FACT_STACKS_TORN,
    FACT_STACKS_HANDLER_TIME,
    FACT_CGROUP_OWNER, /* an enum cgroup_owner */
    FACT_CGROUP_VERSION,
    FACT_CGROUP_ID,
    FACT_CGROUP_FIRST_MARK, /* the kernel's high-water mark at the first reading */
    FACT_CGROUP_MARK,       /* and at the latest */
    FACT_CGROUP_OTHERS,     /* the least that processes outside the run held there */
    FACT_CGROUP_PROFILER,   /* the most that runprof held there */
    FACT_COUNT,
};

/* Stored values: never renumber them. */
enum pss_source { PSS_FROM_ROLLUP, PSS_FROM_SMAPS, PSS_FROM_NOWHERE };
enum cgroup_owner { OWNER_SHARED, OWNER_RUN, OWNER_SLURM, OWNER_PBS, OWNER_LSF, OWNER_COUNT };

struct fact_info {
    const char *name; /* as stored: never change it */
    /* The summary's section and key that show the fact as it is; NULL if it is only worked with. */
    const char *section, *key;
};

extern const struct fact_info fact_table[FACT_COUNT];

/* The fact of that name, or -1. */
int fact_find(const char *name);
