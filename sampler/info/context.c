#include "sampler/info/context.h"

#include <math.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "proc/base/claim.h"
#include "proc/base/clock.h"
#include "proc/base/file.h"
#include "proc/base/text.h"
#include "proc/mounts.h"
#include "proc/node.h"
#include "sampler/info/git.h"
#include "writer/journal/journal_liveness.h"
#include "writer/parse/role.h"
#include "writer/store.h"
#include "writer/summary/summary.h"

/* The only variables that are recorded. */
static const char *const allowed_variables[] = {
    "OMP_NUM_THREADS",     "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS",
    "MALLOC_ARENA_MAX",    "CUDA_VISIBLE_DEVICES", "CONDA_DEFAULT_ENV",
    "SLURM_CPUS_PER_TASK", "SLURM_JOB_PARTITION",  "SLURM_CPUS_ON_NODE",
};

/* Such as "Rocky Linux 8.10 (Green Obsidian)"; allocated, or NULL. */
static char *distribution_name(void)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_ERROR struct error *error = file_read("/etc/os-release", 1 << 16, &text);
    const char *name = error ? NULL : strstr(buffer_text(&text), "PRETTY_NAME=");
    if (!name)
        return NULL;
    name += strlen("PRETTY_NAME=");
    name += *name == '"';
    return text_slice(name, strcspn(name, "\"\n"));
}

static void describe_machine(json_t *summary, struct procfs *fs,
                             const struct allocation *allocation)
{
    struct utsname system = {0};
    uname(&system);
    AUTO_FREE char *model = node_cpu_model(fs);
    json_set_text(summary, "host", system.nodename);
    json_set_text(summary, "kernel", system.release);
    json_set_text(summary, "cpu_model", model);
    json_set_text(summary, "architecture", system.machine);
    AUTO_FREE char *distribution = distribution_name();
    json_set_text(summary, "distribution", distribution);
    json_t *allotted = json_section(summary, "allocation");
    json_set_number(allotted, "cores", allocation->cores);
    json_set_number(allotted, "machine_cores", (double)sysconf(_SC_NPROCESSORS_ONLN));
    json_set_number(allotted, "machine_memory_bytes",
                    (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE));
    json_set_text(allotted, "cores_source", allocation->cores_source);
    json_set_number(allotted, "memory_bytes", allocation->memory_bytes);
    json_set_text(allotted, "memory_source", allocation->memory_source);
}

static char *directory_of(struct procfs *fs, pid_t pid)
{
    return procfs_read_link(fs, pid, "cwd") == 0 ? text_copy(fs->text.data) : NULL;
}

static void describe_place(json_t *summary, const struct secrets *secrets, struct procfs *fs,
                           pid_t attached)
{
    AUTO_FREE char *directory = attached ? directory_of(fs, attached) : getcwd(NULL, 0);
    if (attached)
        json_set_number(summary, "attached_pid", attached);
    AUTO_FREE char *commit = directory ? git_commit(directory) : NULL;
    json_set_text(summary, "directory", directory);
    struct mounts mounts = {.pid = attached};
    json_set_text(summary, "file_system", directory ? mounts_type_of(&mounts, directory) : NULL);
    mounts_deinit(&mounts);
    json_set_text(summary, "commit", commit);
    json_t *environment = json_section(summary, "environment");
    for (size_t i = 0; !attached && i < COUNT_OF(allowed_variables); i++) {
        const char *value = getenv(allowed_variables[i]);
        AUTO_FREE char *safe = value ? redact_text(secrets, value) : NULL;
        if (safe)
            json_set_text(environment, allowed_variables[i], safe);
    }
}

json_t *context_describe(const struct options *options, const text_array *command,
                         const struct secrets *secrets, struct procfs *fs,
                         const struct allocation *allocation)
{
    AUTO_FREE char *name =
        options->name ? redact_text(secrets, options->name) : role_of_command(command, "unnamed");
    json_t *summary = summary_create(store_new_id().text, name);
    array_each (word, command)
        json_array_append_new(json_list(summary, "command"), json_from_text(*word));
    array_each (tag, &options->tags) {
        size_t length = strcspn(*tag, "=");
        AUTO_FREE char *key = text_slice(*tag, length), *safe = redact_text(secrets, *tag);
        json_set_text(json_section(summary, "tags"), key,
                      strchr(safe, '=') ? strchr(safe, '=') + 1 : REDACTED);
    }
    array_each (setting, &options->settings)
        json_array_append_new(json_list(summary, "parameters"),
                              json_stringn(*setting, strcspn(*setting, "=")));
    own_code_describe(&options->own_code, summary);
    summary_set_started(summary, clock_seconds(CLOCK_REALTIME));
    describe_machine(summary, fs, allocation);
    describe_place(summary, secrets, fs, (pid_t)options->pid);
    json_set_number(json_section(summary, "sampling"), "interval_s", options->interval_s);
    json_set_number(json_section(summary, "sampling"), "idle_below_percent",
                    options->idle_below_percent);
    if (options->heap)
        json_object_set_new(json_section(summary, "sampling"), "heap", json_true());
    journal_liveness_claim(summary, fs);
    return summary;
}

struct error *context_expand(const char *pattern, const json_t *summary,
                             const struct rank_info *rank_info, char **out)
{
    AUTO_BUFFER struct buffer path = {0};
    AUTO_FREE char *ranked = NULL;
    if (rank_info_has_peers(rank_info) && !strstr(pattern, "%r") && !strstr(pattern, "%p") &&
        !file_is_stream(pattern))
        pattern = ranked = claim_other_name(pattern, "%r");
    for (const char *c = pattern; *c; c++) {
        bool is_code = *c == '%';
        if (is_code)
            c++;
        if (!is_code || *c == '%')
            buffer_add_char(&path, *c);
        else if (*c == 'h')
            buffer_add_text(&path, json_text_at(summary, "host"));
        else if (*c == 'p')
            buffer_format(&path, "%d", getpid());
        else if (*c == 'j')
            buffer_add_text(&path, rank_info->job ? rank_info->job : "0");
        else if (*c == 'r')
            buffer_format(&path, "%ld", rank_info->rank > 0 ? rank_info->rank : 0);
        else
            return error_format("'%s' has a %% that is not one of %%h, %%p, %%j, %%r and %%%%",
                                pattern);
    }
    *out = buffer_take(&path);
    return NULL;
}
