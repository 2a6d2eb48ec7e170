#include "sampler/sources/own_cgroup.h"

#include <fnmatch.h>
#include <math.h>
#include <sys/stat.h>

#include "proc/base/clock.h"
#include "proc/base/file.h"
#include "proc/base/text.h"
#include "proc/cgroup_memory.h"
#include "sampler/processes/tree_state.h"

/* A look reads only the total. All is read at every so many looks, and at a new height. A
 * smaller rise is one when it has stopped. */
#define LOOK_PERIOD_S 0.2
enum { LOOKS_PER_READING = 10 };
#define NEW_HEIGHT 1.02
#define NEW_PLATEAU 1.002
/* Other processes are of note from this size, and this share of the job's peak. */
#define OF_NOTE_BYTES (32 * MIB)
#define OF_NOTE_SHARE 0.25
/* How fast the job may have grown since it was itself read. */
#define FASTEST_BYTES_PER_S (4 * GIB)

struct own_cgroup {
    struct recorder *recorder;
    const struct tree *tree;
    double launch_s;
    char *directory;
    int version, usage_file;
    enum cgroup_owner owner;
    double ranks; /* that may be in it, each with a runprof of its own */
    long series[CGROUP_SERIES];
    double first_pressure_s[CGROUP_SERIES];
    unsigned looks;
    double looked_s, read_s, looked_bytes;
    double highest_bytes, job_peak_bytes; /* as of the last reading */
    double profiler_bytes, others_bytes, last_others_bytes;
};

static enum cgroup_owner owner_by_place(const char *directory)
{
    static const struct {
        const char *pattern;
        enum cgroup_owner owner;
    } places[] = {{"*/job_[0-9]*/step_*", OWNER_SLURM},
                  {"*slurmstepd.scope/*/step_*", OWNER_SLURM},
                  {"*/pbs_jobs.service/job*/?*", OWNER_PBS},
                  {"*/torque/[0-9]*", OWNER_PBS},
                  {"*/lsf/*/job.[0-9]*", OWNER_LSF}};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (fnmatch(places[i].pattern, directory, 0) == 0)
            return places[i].owner;
    /* Only the top of version 1 has this file, and that is the whole machine. */
    AUTO_FREE char *path = text_format("%s/release_agent", directory);
    return file_exists(path) ? OWNER_SHARED : OWNER_RUN;
}

static double count_ranks(const struct recorder *recorder)
{
    const json_t *tags = json_object_get(recorder->summarizer.description, "tags");
    double ranks;
    return parse_number(json_text_at(tags, "ranks"), &ranks) && ranks > 1 ? ranks : 1;
}

static struct error *open_own_cgroup(const struct job_view *job, struct recorder *recorder,
                                     void **out)
{
    /* The nearest cgroup that counts kills is the nearest that counts memory. */
    if (!job->allocation->kills_path)
        return NULL;
    AUTO_FREE char *directory = file_directory(job->allocation->kills_path);
    int version = cgroup_memory_version(directory);
    struct stat status;
    if (!version || stat(directory, &status) != 0)
        return NULL;
    struct own_cgroup *state = *out = allocate(1, sizeof *state);
    *state = (struct own_cgroup){.recorder = recorder,
                                 .tree = job->tree,
                                 .launch_s = job->launch_s,
                                 .directory = text_copy(directory),
                                 .version = version,
                                 .usage_file = cgroup_memory_open_usage(directory, version),
                                 .owner = owner_by_place(directory),
                                 .ranks = count_ranks(recorder),
                                 .read_s = -1,
                                 .last_others_bytes = INFINITY};
    for (size_t i = 0; i < CGROUP_SERIES; i++)
        state->series[i] = NO_ROW;
    metrics_set_unknown(state->first_pressure_s, CGROUP_SERIES);
    recorder_fact(recorder, FACT_CGROUP_VERSION, version);
    recorder_fact(recorder, FACT_CGROUP_ID, (double)status.st_ino);
    recorder_fact(recorder, FACT_CGROUP_OWNER, state->owner);
    return NULL;
}

/* Strangers may be hidden from us, or be thousands, so they are told by their memory: what the job
 * and runprof cannot account for. A process that is ending has left /proc before it has freed its
 * memory, so after the launch it takes two readings in a row. */
static void weigh_others(struct own_cgroup *state, double anonymous_bytes, double now_s)
{
    double late_s = fmax(0, clock_now() - state->launch_s - now_s);
    state->profiler_bytes =
        fmax(state->profiler_bytes, cgroup_memory_own_bytes() + state->tree->helpers_bytes);
    double run_bytes = state->job_peak_bytes + state->profiler_bytes;
    double others_bytes = fmax(0, anonymous_bytes - run_bytes - late_s * FASTEST_BYTES_PER_S);
    state->others_bytes = fmax(state->others_bytes, fmin(others_bytes, state->last_others_bytes));
    state->last_others_bytes = others_bytes;
    double tolerated_bytes = fmax(OF_NOTE_BYTES, OF_NOTE_SHARE * state->job_peak_bytes);
    if (state->owner == OWNER_RUN &&
        state->others_bytes > state->ranks * (run_bytes + tolerated_bytes) - run_bytes)
        state->owner = OWNER_SHARED;
    recorder_fact(state->recorder, FACT_CGROUP_OTHERS, floor(state->others_bytes / MIB) * MIB);
    recorder_fact(state->recorder, FACT_CGROUP_PROFILER, ceil(state->profiler_bytes / MIB) * MIB);
    recorder_fact(state->recorder, FACT_CGROUP_OWNER, state->owner);
}

/* A series is declared with its first value, so that none is empty. */
static void give(struct own_cgroup *state, size_t series, double now_s, double value)
{
    if (state->series[series] == NO_ROW && !isnan(value))
        state->series[series] = source_declare(state->recorder, &cgroup_series[series]);
    if (state->series[series] != NO_ROW)
        source_give(state->recorder, state->series[series], now_s, value);
}

static void give_levels(struct own_cgroup *state, const struct cgroup_memory *memory,
                        double usage_bytes, double now_s)
{
    /* Most of the kernel's memory may be a cache of file names, but page tables never are. */
    double page_table_bytes = known_or(recorder_peak(state->recorder, METRIC_PAGE_TABLES), 0);
    double fixed_bytes = known_or(memory->fixed_kernel_bytes,
                                  fmin(known_or(memory->kernel_bytes, 0), page_table_bytes));
    const double levels[CGROUP_LEVELS] = {
        [CGROUP_USAGE] = usage_bytes,
        [CGROUP_UNRECLAIMABLE] = memory->held_bytes + memory->locked_bytes + fixed_bytes,
        [CGROUP_ANONYMOUS] = memory->anonymous_bytes,
        [CGROUP_SHMEM] = memory->shmem_bytes,
        [CGROUP_KERNEL] = memory->kernel_bytes,
        [CGROUP_CACHE] = memory->cache_bytes,
        [CGROUP_DIRTY] = memory->dirty_bytes};
    for (size_t i = 0; i < CGROUP_LEVELS; i++)
        give(state, i, now_s, levels[i]);
}

static void give_pressure(struct own_cgroup *state, double now_s)
{
    static const char *const resources[CGROUP_SERIES] = {[CGROUP_MEMORY_PRESSURE] = "memory",
                                                         [CGROUP_CPU_PRESSURE] = "cpu",
                                                         [CGROUP_IO_PRESSURE] = "io"};
    for (size_t i = CGROUP_LEVELS; state->version == 2 && i < CGROUP_SERIES; i++) {
        double total_s = cgroup_pressure_s(state->directory, resources[i]);
        state->first_pressure_s[i] = known_or(state->first_pressure_s[i], total_s);
        give(state, i, now_s, total_s - state->first_pressure_s[i]);
    }
}

static void look(struct own_cgroup *state, double now_s, bool is_due)
{
    double usage_bytes = cgroup_memory_usage_bytes(state->usage_file);
    double job_peak_bytes = known_or(recorder_peak(state->recorder, METRIC_MEMORY), 0);
    double height = usage_bytes < state->looked_bytes + MIB / 4 ? NEW_PLATEAU : NEW_HEIGHT;
    state->looked_bytes = usage_bytes;
    /* In a cgroup that is full of cache, the job grows and the total does not. */
    bool is_higher = usage_bytes > height * state->highest_bytes + MIB ||
                     job_peak_bytes > NEW_HEIGHT * state->job_peak_bytes + MIB;
    if (!is_due && !is_higher)
        return;
    struct cgroup_memory memory = cgroup_memory_read(state->directory);
    state->highest_bytes = fmax(state->highest_bytes, usage_bytes);
    state->job_peak_bytes = job_peak_bytes;
    if (is_due)
        weigh_others(state, memory.anonymous_bytes, now_s);
    if (state->owner == OWNER_SHARED)
        return;
    double mark_bytes = cgroup_memory_mark_bytes(state->directory, state->version);
    if (state->read_s < 0)
        recorder_fact(state->recorder, FACT_CGROUP_FIRST_MARK, mark_bytes);
    if (!isnan(mark_bytes))
        recorder_fact(state->recorder, FACT_CGROUP_MARK, mark_bytes);
    state->read_s = now_s;
    give_levels(state, &memory, usage_bytes, now_s);
    if (is_due)
        give_pressure(state, now_s);
}

static void sample_own_cgroup(void *context, double now_s)
{
    struct own_cgroup *state = context;
    if (state->owner != OWNER_SHARED)
        look(state, now_s, state->looks++ % LOOKS_PER_READING == 0);
    state->looked_s = now_s;
}

static void close_own_cgroup(void *context)
{
    struct own_cgroup *state = context;
    if (state->owner != OWNER_SHARED && state->read_s < state->looked_s)
        look(state, state->looked_s, true);
    else if (state->owner != OWNER_SHARED && (state->looks - 1) % LOOKS_PER_READING)
        give_pressure(state, state->looked_s);
    descriptor_close(&state->usage_file);
    free(state->directory);
    free(state);
}

const struct source own_cgroup_source = {.name = "cgroup",
                                         .period_s = LOOK_PERIOD_S,
                                         .open = open_own_cgroup,
                                         .sample = sample_own_cgroup,
                                         .close = close_own_cgroup};
