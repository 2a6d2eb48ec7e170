#include "sampler/software/watch.h"

#include <math.h>

#include "proc/base/clock.h"
#include "proc/base/side_thread.h"
#include "proc/base/text.h"
#include "proc/namespaces.h"
#include "sampler/software/elf_notes.h"
#include "sampler/software/python_package.h"

enum { MOST_PROGRAMS = 16 };
/* The CPU time from which a program other than the command counts. */
#define PYTHON_CPU_S 0.01
#define OTHER_CPU_S 0.1
#define PATIENCE_S 1.0
#define POLL_S 0.0005

struct lookup {
    struct side_thread thread;
    struct recorder *recorder;
    const struct secrets *secrets;
    struct launch launch;
    double started_s;
    atomic_bool done;
};

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

/* Frees the texts. */
static void write_row(const struct lookup *lookup, const char *kind, struct software *software)
{
    struct stat status;
    bool exists = software->path && launch_has_file(&lookup->launch, software->path, &status);
    AUTO_FREE char *name = redact_text(lookup->secrets, software->name);
    AUTO_FREE char *path = redact_text(lookup->secrets, exists ? software->path : "");
    union cell row[SOFTWARE_COLUMNS] = {
        [SOFTWARE_KIND] = {.text = kind},
        [SOFTWARE_NAME] = {.text = name},
        [SOFTWARE_PATH] = {.text = path},
        [SOFTWARE_PACKAGE] = {.text = or_empty(software->package)},
        [SOFTWARE_VERSION] = {.text = or_empty(software->version)},
        [SOFTWARE_SOURCE] = {.text = or_empty(software->source)},
        [SOFTWARE_BUILD_ID] = {.text = or_empty(software->build_id)},
        [SOFTWARE_SIZE] = {exists ? (double)status.st_size : NAN},
        [SOFTWARE_MODIFIED] = {exists ? (double)status.st_mtime : NAN},
        [SOFTWARE_IN_CONTAINER] = {*lookup->launch.root != '\0'},
    };
    recorder_add(lookup->recorder, TABLE_SOFTWARE, row);
    free(software->name);
    free(software->path);
    free(software->package);
    free(software->version);
    free(software->build_id);
}

static void describe_executable(const struct launch *launch, struct software *out)
{
    out->name = text_copy(text_basename(launch->executable));
    out->path = text_copy(launch->executable);
    AUTO_FREE char *reached = launch_reach(launch, launch->executable);
    if (launch_has_file(launch, launch->executable, NULL))
        elf_notes_read(reached, out);
}

static void look_up_python(const struct lookup *lookup)
{
    const struct launch *launch = &lookup->launch;
    struct python_start start;
    python_start_read(launch, &start);
    if (start.script || start.module) {
        struct software script = {
            .name = text_copy(start.script ? text_basename(start.script) : start.module),
            .path = start.script ? launch_path(launch, start.script) : NULL};
        python_package_find(launch, &start, &script);
        write_row(lookup, "script", &script);
    }
    struct software python = {0};
    describe_executable(launch, &python);
    if (!python.version && start.version) {
        python.version = text_copy(start.version);
        python.source = start.version_source;
    }
    write_row(lookup, "python", &python);
    python_start_deinit(&start);
}

static void look_up(void *argument)
{
    struct lookup *lookup = argument;
    if (python_is_interpreter(lookup->launch.executable)) {
        look_up_python(lookup);
    } else {
        struct software program = {0};
        describe_executable(&lookup->launch, &program);
        write_row(lookup, "program", &program);
    }
    text_array_free(&lookup->launch.words);
    text_array_free(&lookup->launch.environment);
    lookup->done = true;
}

static char *link_of(struct procfs *fs, pid_t pid, const char *name)
{
    return procfs_read_link(fs, pid, name) == 0 ? text_copy(buffer_text(&fs->text)) : NULL;
}

static void read_environment(struct procfs *fs, const struct process *process, text_array *out)
{
    if (procfs_read_list(fs, process_memory_task(process), "environ", NULL) != 0)
        return;
    for (size_t at = 0; at < fs->text.length; at += strlen(fs->text.data + at) + 1)
        *array_push(out) = text_copy(fs->text.data + at);
}

static double start_of(const struct procfs *fs, const struct process *process)
{
    double boot_unix_s = clock_seconds(CLOCK_REALTIME) - clock_seconds(CLOCK_BOOTTIME);
    return boot_unix_s + (double)process->stat.start_ticks / fs->ticks_per_s;
}

/* One interpreter is a new program with each script. */
static char *key_of(const char *executable, const text_array *words)
{
    struct python_start start = python_start_of_words(words);
    return text_format("%s %s %s", executable, or_empty(start.script), or_empty(start.module));
}

/* Takes over the words. */
static void start_lookup(struct software_watch *watch, struct tree *tree,
                         const struct process *process, const char *executable, text_array *words)
{
    struct lookup *lookup = allocate(1, sizeof *lookup);
    *array_push(&watch->lookups) = lookup;
    lookup->thread = (struct side_thread){"runprof-version", look_up, lookup};
    lookup->recorder = tree->recorder;
    lookup->secrets = tree->secrets;
    lookup->started_s = clock_now();
    AUTO_FREE char *directory = link_of(tree->fs, process->pid, "cwd");
    bool in_container = namespaces_differ(tree->fs, process->pid);
    lookup->launch = (struct launch){
        .root = in_container ? text_format("/proc/%d/root", process->pid) : text_copy(""),
        .executable = text_copy(executable),
        .directory = text_copy(directory ? directory : "/nonexistent"),
        .words = *words,
        .started_unix_s = tree->adopter ? INFINITY : start_of(tree->fs, process)};
    *words = (text_array){0};
    if (lookup->launch.words.count)
        read_environment(tree->fs, process, &lookup->launch.environment);
    if (!side_thread_start(&lookup->thread))
        lookup->done = true;
}

/* Returns the CPU time at which the process is worth another look. */
static double look_at(struct software_watch *watch, struct tree *tree,
                      const struct process *process)
{
    AUTO_FREE char *executable = link_of(tree->fs, process->pid, "exe");
    if (!executable)
        return INFINITY;
    bool is_python = python_is_interpreter(executable);
    if (!is_python && process->pid != tree->root && process->clock_s < OTHER_CPU_S)
        return OTHER_CPU_S;
    AUTO_TEXTS text_array words = {0};
    if (is_python)
        read_arguments(tree->fs, process_memory_task(process), &words);
    /* In the middle of an exec, it has no words yet. */
    if (is_python && !words.count)
        return 0;
    AUTO_FREE char *key = key_of(executable, &words);
    size_t known = watch->seen.texts.count;
    if (names_intern(&watch->seen, key) == known)
        start_lookup(watch, tree, process, executable, &words);
    return INFINITY;
}

void software_watch_tick(struct software_watch *watch, struct tree *tree)
{
    if (!tree->changed || tree->fs->stand_in)
        return;
    array_each (item, &tree->processes) {
        struct process *process = *item;
        if (watch->lookups.count == MOST_PROGRAMS)
            return;
        if (!process->changed || !process_is_living(process) || process->program.row == NO_ROW ||
            (process->program.forked && process->pid != tree->root))
            continue;
        double least_s = process->pid == tree->root ? 0 : PYTHON_CPU_S;
        if (process->clock_s >= fmax(least_s, process->program.software_due_cpu_s))
            process->program.software_due_cpu_s = look_at(watch, tree, process);
    }
}

void software_watch_finish(const struct software_watch *watch)
{
    array_each (item, &watch->lookups) {
        const struct lookup *lookup = *item;
        while (!lookup->done && !lookup->thread.failed &&
               clock_now() < lookup->started_s + PATIENCE_S)
            clock_sleep(POLL_S);
    }
}
