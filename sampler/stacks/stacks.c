#include "sampler/stacks/stacks.h"

#include <dlfcn.h>
#include <math.h>

#include "proc/base/clock.h"
#include "sampler/processes/program.h"
#include "sampler/stacks/state.h"
#include "sampler/stacks/waits.h"

enum { SLACK_BYTES = 128 };
/* Waking costs more than looking. While every thread only runs or only waits, steps are longer. */
#define CALM_AFTER_S 1.0
#define CALM_PERIOD_S 0.03
#define LONGEST_STEP_S 0.05
#define NAMES_POLL_S 0.002

long stacks_marker(struct stacks *stacks, const char *remark)
{
    const struct frame *frame = stacks->interface->marker(stacks->unwinder, remark);
    return stack_rows_stack(&stacks->rows, (struct named_stack){&frame, 1, 0});
}

static long on_announced(void *context, const struct announcement *announcement)
{
    struct stacks *stacks = context;
    struct tree *tree = stacks->tree;
    stacks->stirred_s = tree->now_s;
    struct process *process =
        announcement->superseded
            ? NULL
            : tree_notice(tree, announcement->pid, announcement->parent_pid, announcement->words);
    /* The process may have gone on to another program since the ring was read. */
    bool replaced =
        process && process->stat.stack_start &&
        process->stat.stack_start - announcement->stack_start + SLACK_BYTES > 2 * SLACK_BYTES;
    if (process && !replaced) {
        coverage_of(process)->has_agent = true;
        coverage_of(process)->reason = NULL;
        return process->program.row;
    }
    /* A fork that came and went is more of its parent. A program is worth a name of its own. */
    if (announcement->forked)
        return announcement->parent_label;
    const struct process *parent = tree_find(tree, announcement->parent_pid);
    struct identity identity = {announcement->pid,
                                parent ? parent->program.row : NO_ROW,
                                NO_ROW,
                                fmax(0, announcement->time_s - tree->launch_s),
                                false,
                                "unknown"};
    return program_write_passer_by(tree, &identity, announcement->words,
                                   announcement->superseded || replaced);
}

static void on_sampled(void *context, const struct running_sample *sample)
{
    struct stacks *stacks = context;
    struct process *process = tree_find(stacks->tree, sample->pid);
    if (process && process->program.row == sample->label)
        coverage_of(process)->covered_s += sample->cpu_s;
    double time_s = fmin(fmax(0, sample->time_s - stacks->tree->launch_s), stacks->tree->now_s);
    bool torn = !sample->stack.count;
    long stack = torn ? stacks_marker(stacks, "[no stack: a Python stack was changing]")
                      : naming_queue_stack(stacks, sample->stack);
    naming_queue_write(stacks, &(struct stack_sample){time_s, time_s, sample->cpu_s, sample->label,
                                                      stack, NO_ROW, sample->tid,
                                                      torn ? ACTIVITY_UNCOVERED : ACTIVITY_CPU,
                                                      sample->stack.flags});
}

static void on_stood_down(void *context, pid_t pid, const char *reason)
{
    struct stacks *stacks = context;
    struct process *process = tree_find(stacks->tree, pid);
    const char *kind = stacks->interface->explain(stacks->unwinder, pid);
    if (process)
        coverage_of(process)->reason = kind && strstr(kind, "Go") ? kind : reason;
}

static void on_warning(void *context, const char *code, const char *message)
{
    recorder_warn(((struct stacks *)context)->tree->recorder, code, "%s", message);
}

static void on_thread_ended(void *context, struct process *process, struct thread *thread)
{
    (void)process;
    waits_end_thread(context, thread);
}

static void on_program_ended(void *context, struct process *process)
{
    struct stacks *stacks = context;
    if (process->program.row != NO_ROW)
        coverage_settle(stacks, process, true);
    array_each (thread, &process->threads)
        waits_end_thread(stacks, thread);
    if (coverage_of(process)->watched)
        stacks->interface->snapshot_stop(process->coverage->watched);
    free(process->coverage);
    process->coverage = NULL;
}

static void describe(const struct stacks *stacks)
{
    struct unwind_counts counts = stacks->interface->counts(stacks->unwinder);
    json_t *section = json_object();
    json_set_number(section, "hz", stacks->hz);
    json_set_number(section, "samples", counts.samples);
    json_set_number(section, "incomplete", counts.incomplete);
    json_set_number(section, "dropped", counts.dropped);
    json_set_number(section, "python", counts.python);
    json_set_number(section, "torn", counts.torn);
    json_set_number(section, "handler_s", counts.handler_s);
    recorder_set(stacks->tree->recorder, "stacks", section);
    if (counts.dropped > 0.01 * counts.samples)
        recorder_warn(stacks->tree->recorder, "stacks-dropped",
                      "%.0f stack samples were dropped because runprof could not keep up; try a "
                      "lower rate, such as --stacks=20",
                      counts.dropped);
}

struct stacks *stacks_create(struct tree *tree, double hz)
{
    AUTO_FREE char *path = procfs_installed_path("lib/runprof/" UNWINDER_LIBRARY);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const struct unwinder_interface *interface = library ? dlsym(library, UNWINDER_SYMBOL) : NULL;
    if (!interface) {
        recorder_warn(tree->recorder, "stacks-unavailable",
                      "no stacks were sampled (they need x86-64 and the whole installation): %s",
                      dlerror());
        return NULL;
    }
    struct stacks *stacks = allocate(1, sizeof *stacks);
    *stacks = (struct stacks){.tree = tree,
                              .hz = hz,
                              .period_s = 1 / hz,
                              .interface = interface,
                              .rows.recorder = tree->recorder};
    stacks->unwinder =
        interface->create(tree->fs, &(struct unwind_listener){stacks, on_announced, on_sampled,
                                                              on_stood_down, on_warning});
    tree->observer = (struct tree_observer){stacks, on_thread_ended, on_program_ended};
    describe(stacks);
    return stacks;
}

char *const *stacks_environment(struct stacks *stacks, char *const *environment,
                                const char *command, double cores)
{
    return stacks->interface->enable_agent(stacks->unwinder, stacks->hz, cores, environment,
                                           command);
}

void stacks_drain(struct stacks *stacks, double now_s)
{
    stacks->tree->now_s = fmax(stacks->tree->now_s, now_s);
    stacks->interface->drain(stacks->unwinder, false);
    naming_queue_release(stacks);
}

double stacks_step(struct stacks *stacks, double now_s)
{
    /* First, since how long the ring takes depends on what the job did. */
    if (now_s - stacks->stepped_s >= 0.5 / stacks->hz)
        waits_step(stacks, now_s);
    stacks_drain(stacks, now_s);
    /* Uneven steps, so that no loop of the job's keeps time with them. */
    stacks->seed = stacks->seed * 6364136223846793005U + 1;
    stacks->period_s =
        fmax(1 / stacks->hz, now_s - stacks->stirred_s > CALM_AFTER_S ? CALM_PERIOD_S : 0);
    return now_s + fmin((0.5 + (double)(stacks->seed >> 40) / (1 << 24)) * stacks->period_s,
                        LONGEST_STEP_S);
}

double stacks_tick(struct stacks *stacks)
{
    array_each (process, &stacks->tree->processes)
        if ((*process)->changed && !(*process)->gone && (*process)->program.row != NO_ROW)
            coverage_settle(stacks, *process, false);
    return stacks->unreadable_s > 0.05 + 0.01 * stacks->stepped_s ? NAN : stacks->io_wait_s;
}

void stacks_finish(struct stacks *stacks, double now_s)
{
    stacks->tree->now_s = fmax(stacks->tree->now_s, now_s);
    stacks->interface->drain(stacks->unwinder, true);
    describe(stacks);
}

void stacks_close(struct stacks *stacks)
{
    if (naming_queue_release(stacks))
        return;
    /* A kill must not cost what is known already. */
    recorder_flush(stacks->tree->recorder);
    while (!naming_queue_release(stacks))
        clock_sleep(NAMES_POLL_S);
}
