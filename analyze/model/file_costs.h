/* What each file cost a run: the agents' counts, joined to the samples' time. */
#pragma once

#include "analyze/model/file_work.h"
#include "analyze/model/weights.h"

struct file_cost {
    const char *path;
    bool is_counted; /* otherwise only samples saw it */
    double counts[FILE_COUNT_KINDS];
    double size_bytes; /* 0 if unknown */
    double wait_s, cpu_s;
    double decode_s; /* the part of `cpu_s` outside the kernel */
};

/* The time of one stack for one file. */
struct file_time {
    long stack, file; /* the file is NO_ROW if it is unknown */
    enum file_work work;
    bool is_wait, is_small;
    double seconds;
};

struct file_costs {
    ARRAY(struct file_cost) files; /* as the profile's */
    struct file_cost unknown;      /* the time for files that were not named */
    ARRAY(struct file_time) times;
    bool has_counts;
};

/* `out` must be deinitialised, even after a failure. Its paths belong to `running`. */
MUST_CHECK struct error *file_costs_read(const struct weights *running,
                                         const struct weights *waiting, struct file_costs *out);
void file_costs_deinit(struct file_costs *costs);

/* What a CPU sample with these flags did for the file that it names; WORK_NONE if nothing. */
enum file_work file_work_of_cpu(const struct file_cost *file, struct stack_work work,
                                unsigned flags);
void file_cost_add(struct file_cost *sum, const struct file_cost *part);
/* Pipes, sockets and the like. */
bool file_cost_is_stream(const struct file_cost *file);

static inline double file_calls(const struct file_cost *file)
{
    return file->counts[FILE_READS] + file->counts[FILE_WRITES] + file->counts[FILE_SYNCS];
}

static inline double file_bytes(const struct file_cost *file)
{
    return file->counts[FILE_READ_BYTES] + file->counts[FILE_WRITE_BYTES];
}

/* How often its contents were read, allowing for their being rewritten. NAN if that is unknown. */
double file_times_read(const struct file_cost *file);
