#include "proc/metrics.h"

#include <math.h>

#include "proc/base/text.h"

const struct metric_info metric_table[METRIC_COUNT] = {
    [METRIC_CPU] = {"cpu_s", UNIT_SECONDS, "CPU time, ended and orphaned processes included",
                    .words = "CPU time"},
    [METRIC_USER] = {"user_s", UNIT_SECONDS, "CPU time in the program's own code",
                     .words = "user CPU time"},
    [METRIC_SYSTEM] = {"system_s", UNIT_SECONDS, "CPU time in the kernel",
                       .words = "CPU time in the kernel"},
    [METRIC_MINOR_FAULTS] = {"minor_faults", UNIT_COUNT, "Page faults served from memory",
                             .words = "minor page faults"},
    [METRIC_MAJOR_FAULTS] = {"major_faults", UNIT_COUNT, "Page faults that waited for storage",
                             .words = "major page faults"},
    [METRIC_VOLUNTARY_SWITCHES] = {"voluntary_switches", UNIT_COUNT,
                                   "Times that a thread went to sleep, and so woke up",
                                   SOURCE_STATUS, "voluntary_ctxt_switches",
                                   .words = "voluntary context switches"},
    [METRIC_INVOLUNTARY_SWITCHES] = {"involuntary_switches", UNIT_COUNT,
                                     "Times that a thread was pushed off its CPU", SOURCE_STATUS,
                                     "nonvoluntary_ctxt_switches",
                                     .words = "involuntary context switches"},
    [METRIC_RUNQUEUE_WAIT] = {"runqueue_wait_s", UNIT_SECONDS,
                              "Time that threads were ready to run but had no CPU",
                              .words = "time waiting for a core"},
    [METRIC_SYSCALL_READ] = {"syscall_read_bytes", UNIT_BYTES,
                             "Read through system calls, from caches and pipes too", SOURCE_IO,
                             "rchar", .words = "data read"},
    [METRIC_SYSCALL_WRITE] = {"syscall_write_bytes", UNIT_BYTES,
                              "Written through system calls, to pipes too", SOURCE_IO, "wchar",
                              .words = "data written"},
    [METRIC_STORAGE_READ] = {"storage_read_bytes", UNIT_BYTES, "Fetched from storage", SOURCE_IO,
                             "read_bytes", .words = "data read from storage"},
    [METRIC_STORAGE_WRITE] = {"storage_write_bytes", UNIT_BYTES, "Sent towards storage", SOURCE_IO,
                              "write_bytes", .words = "data written to storage"},

    [METRIC_MEMORY] = {"memory_bytes", UNIT_BYTES,
                       "Physical memory held, shared pages once, with any spike"},
    [METRIC_SPIKE] = {"spike_bytes", UNIT_BYTES,
                      "The part of memory_bytes that came and went since the last sample",
                      .tree_takes_largest = true},
    [METRIC_RSS] = {"rss_bytes", UNIT_BYTES,
                    "Resident pages, counted again for each process that shares them",
                    SOURCE_STATUS, "VmRSS"},
    [METRIC_PSS] = {"pss_bytes", UNIT_BYTES,
                    "Resident pages, each divided among the processes that share it", SOURCE_ROLLUP,
                    "Pss"},
    [METRIC_USS] = {"uss_bytes", UNIT_BYTES, "Resident pages that only one process maps"},
    [METRIC_ANONYMOUS] = {"anonymous_bytes", UNIT_BYTES, "The part of PSS that is heap and stack",
                          SOURCE_ROLLUP, "Pss_Anon"},
    [METRIC_FILE] = {"file_bytes", UNIT_BYTES, "The part of PSS that is programs and mapped files",
                     SOURCE_ROLLUP, "Pss_File"},
    [METRIC_SHMEM] = {"shmem_bytes", UNIT_BYTES, "The part of PSS that is shared memory",
                      SOURCE_ROLLUP, "Pss_Shmem"},
    [METRIC_FILE_RSS] = {"file_rss_bytes", UNIT_BYTES,
                         "Resident programs and mapped files of the process that has most",
                         SOURCE_STATUS, "RssFile", .tree_takes_largest = true},
    [METRIC_SWAP] = {"swap_bytes", UNIT_BYTES, "Heap and stack that were swapped out",
                     SOURCE_STATUS, "VmSwap"},
    [METRIC_PAGE_TABLES] = {"page_table_bytes", UNIT_BYTES, "The kernel's page tables",
                            SOURCE_STATUS, "VmPTE"},
    [METRIC_HUGETLB] = {"hugetlb_bytes", UNIT_BYTES,
                        "Reserved huge pages, which RSS and PSS leave out", SOURCE_STATUS,
                        "HugetlbPages"},
    [METRIC_HIGH_WATER] = {"high_water_bytes", UNIT_BYTES,
                           "The kernel's high-water mark of RSS for the largest process",
                           SOURCE_STATUS, "VmHWM", .tree_takes_largest = true},
    [METRIC_THREADS] = {"threads", UNIT_COUNT, "Threads"},
    [METRIC_STALLED_THREADS] = {"stalled_threads", UNIT_COUNT, "Threads stalled on storage"},

    [METRIC_WALL] = {"wall_s", UNIT_SECONDS, "Elapsed time", .words = "wall time"},
    [METRIC_PEAK_MEMORY] = {"peak_memory_bytes", UNIT_BYTES,
                            "The most physical memory held at one time, shared pages once",
                            .peak_of = METRIC_MEMORY, .words = "peak memory"},
    [METRIC_PEAK_PSS] = {"peak_pss_bytes", UNIT_BYTES, "Peak of the sampled sum of PSS",
                         .peak_of = METRIC_PSS, .words = "peak PSS"},
    [METRIC_PEAK_USS] = {"peak_uss_bytes", UNIT_BYTES, "Peak of the sampled sum of USS",
                         .peak_of = METRIC_USS, .words = "peak USS"},
    [METRIC_PEAK_RSS_SUM] = {"peak_rss_sum_bytes", UNIT_BYTES, "Peak of the sampled sum of RSS",
                             .peak_of = METRIC_RSS, .words = "peak summed RSS"},
    [METRIC_LARGEST_PROCESS] = {"largest_process_bytes", UNIT_BYTES,
                                "The kernel's high-water mark of the largest process",
                                .peak_of = METRIC_HIGH_WATER,
                                .words = "memory of the largest process"},
    [METRIC_PROCESSES] = {"processes", UNIT_COUNT, "Processes seen in the tree",
                          .words = "number of processes"},
    [METRIC_PEAK_THREADS] = {"peak_threads", UNIT_COUNT, "The most threads seen at one time",
                             .peak_of = METRIC_THREADS, .words = "peak number of threads"},
    [METRIC_STARTUP] = {"startup_s", UNIT_SECONDS, "Time until the first idle stretch",
                        .words = "startup time"},
    [METRIC_IDLE_SHARE] = {"idle_share", UNIT_SHARE, "The part of the run that was idle, 0 to 1",
                           .higher_is_better = true, .words = "idle share of the run"},
    [METRIC_IDLE_CPU] = {"idle_cpu_percent", UNIT_PERCENT,
                         "CPU used while idle, in percent of one core",
                         .words = "CPU use while idle"},
    [METRIC_IDLE_WAKEUPS] = {"idle_wakeups_per_s", UNIT_PER_S, "Wakeups a second while idle",
                             .words = "wakeups while idle"},
    [METRIC_CPU_EFFICIENCY] = {"cpu_efficiency", UNIT_SHARE,
                               "cpu_s over wall_s times the cores allotted, 0 to 1",
                               .higher_is_better = true, .words = "CPU efficiency"},
    [METRIC_MEMORY_GROWTH] = {"memory_growth_bytes_per_s", UNIT_BYTES_PER_S,
                              "Sustained growth of memory after startup", .words = "memory growth"},
    [METRIC_IO_WAIT] = {"io_wait_s", UNIT_SECONDS,
                        "Time in which the job did nothing but wait for files",
                        .words = "time waiting for files"},
    [METRIC_WALL_EXCLUDING_IO] = {"wall_excluding_io_s", UNIT_SECONDS, "wall_s less io_wait_s",
                                  .words = "wall time without file waits"},
    [METRIC_NETWORK_RECEIVED] =
        {"network_received_bytes", UNIT_BYTES,
         "Received by a job that has a network namespace to itself, loopback included",
         .words = "data received"},
    [METRIC_NETWORK_SENT] =
        {"network_sent_bytes", UNIT_BYTES,
         "Sent by a job that has a network namespace to itself, loopback included",
         .words = "data sent"},
    [METRIC_PEAK_GPU_MEMORY] = {"peak_gpu_memory_bytes", UNIT_BYTES,
                                "The most GPU memory held at one time, on all GPUs together",
                                .words = "peak GPU memory"},
    [METRIC_GPU_UTILIZATION] = {"gpu_utilization", UNIT_SHARE,
                                "The part of the run in which the job kept its GPUs busy, 0 to 1",
                                .higher_is_better = true, .words = "GPU utilization"},
    [METRIC_GPU_ENERGY] = {"gpu_energy_j", UNIT_JOULES,
                           "What the job's GPUs used while it was on them", .words = "GPU energy"},
    [METRIC_PROFILER_CPU] = {"profiler_cpu_s", UNIT_SECONDS, "CPU time that measuring cost",
                             .words = "CPU time of the profiler"},
    [METRIC_THROTTLED] = {"throttled_s", UNIT_SECONDS,
                          "Time that a CPU quota held the job's cgroup back, summed over cores",
                          .words = "time held back by a CPU quota"},
    [METRIC_PEAK_CGROUP_MEMORY] =
        {"peak_cgroup_memory_bytes", UNIT_BYTES,
         "The most that the job's own cgroup counted, file cache included",
         .words = "peak memory of the cgroup"},
};

int metric_find(const char *name)
{
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        if (text_equal(name, metric_table[metric].name))
            return metric;
    return -1;
}

void metrics_set_unknown(double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = NAN;
}

enum unit metric_unit(const char *name)
{
    int metric = metric_find(name);
    if (metric >= 0)
        return metric_table[metric].unit;
    return text_after(name, SPAN_PREFIX) ? UNIT_SECONDS : UNIT_NONE;
}

const char *metric_words(const char *name)
{
    int metric = metric_find(name);
    if (metric >= 0 && metric_table[metric].words)
        return metric_table[metric].words;
    return text_after(name, SPAN_PREFIX) ? text_after(name, SPAN_PREFIX) : name;
}
