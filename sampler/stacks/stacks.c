#include "sampler/stacks/stacks.h"

#include <dlfcn.h>
#include <math.h>

#include "proc/base/clock.h"
#include "proc/base/guard.h"
#include "sampler/events/announced.h"
#include "sampler/events/preload.h"
#include "sampler/events/reported.h"
#include "sampler/events/timer_check.h"
#include "sampler/heap/heap.h"
#include "sampler/processes/program.h"
#include "sampler/stacks/coverage.h"
#include "sampler/stacks/rate.h"
#include "sampler/stacks/source_lines.h"
#include "sampler/stacks/waits.h"

/* Periods are a little off, so that samples drift through any cycle of the job's that takes a round
 * time. */
#define PERIOD_STRETCH 1.01618
/* Waking costs more than a snapshot. While every thread only runs or only waits, steps are longer.
 */
#define CALM_AFTER_S 1.0
#define CALM_PERIOD_S 0.03
#define LONGEST_STEP_S 0.05
#define NAMES_POLL_S 0.002
/* The counts are recorded this often, for the sake of a run that is killed. */
#define COUNTS_PERIOD_S 2.0

static long on_announced(void *context, const struct announcement *announcement)
{
    struct stacks *stacks = context;
    struct process *process;
    stacks->stirred_s = stacks->tree->now_s;
    long row = announced_row(&stacks->lives, announcement, &process);
    if (process)
        coverage_agent_started(stacks, process);
    return row;
}

static void on_stood_down(void *context, pid_t pid, enum stand_down_reason reason)
{
    struct stacks *stacks = context;
    struct process *process = tree_find(stacks->tree, pid);
    if (process)
        coverage_stand_down(stacks, process, reason);
}

static void on_reported(void *context, const struct agent_program *program,
                        const struct record *record)
{
    struct stacks *stacks = context;
    reported_take(&stacks->lives, program, record);
}

static void on_sampled(void *context, const struct running_sample *sample)
{
    struct stacks *stacks = context;
    struct process *process = tree_find(stacks->tree, sample->pid);
    long process_row = process ? program_current_row(process, sample->process) : sample->process;
    if (process && process->program.row == process_row)
        coverage_of(process)->covered_s += sample->cpu_s;
    else /* Too brief for its clock to be read. */
        stacks->load.new_cpu_s += sample->cpu_s;
    double time_s = fmin(fmax(0, sample->time_s - stacks->tree->launch_s), stacks->tree->now_s);
    struct stack_sample row = {
        .start_s = time_s,
        .end_s = time_s,
        .seconds = sample->cpu_s,
        .process = process_row,
        .file = file_counts_row(&stacks->file_counts, sample->file_entry),
        .tid = sample->tid,
        .activity = ACTIVITY_CPU,
        .flags = sample->stack.flags | sample->file_flags,
    };
    if (sample->stack.count && !sample->stack.is_lost) {
        row.stack = naming_queue_stack(&stacks->naming_queue, sample->stack);
    } else {
        enum stack_gap gap = sample->stack.is_lost ? GAP_UNWINDER_FAULT : GAP_PYTHON_CHANGING;
        row.stack = stack_rows_gap(&stacks->rows, gap, NULL);
        row.activity = ACTIVITY_UNCOVERED;
    }
    naming_queue_write(&stacks->naming_queue, &row);
}

static void on_warning(void *context, const char *code, const char *subject, const char *message)
{
    struct stacks *stacks = context;
    recorder_warn_about(stacks->tree->recorder, code, subject, "%s", message);
    bool costs_whole_run =
        !*subject &&
        text_in_list(code, "agent-off waits-unreadable memory-unreadable stacks-stopped");
    if (costs_whole_run || text_in_list(code, "python-unsupported r-unsupported"))
        notices_say(&stacks->notices, code, message);
}

static void on_renamed(void *context, const struct frame *frame)
{
    struct stacks *stacks = context;
    stack_rows_rename(&stacks->rows, frame);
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
    if (stacks->heap)
        heap_program_ended(stacks->heap, process);
}

static void record_counts(struct stacks *stacks)
{
    struct unwind_counts counts = stacks->interface->counts(stacks->unwinder);
    const struct ring *ring = stacks->router.reader.ring;
    struct recorder *recorder = stacks->tree->recorder;
    recorder_fact(recorder, FACT_STACKS_HZ, stacks->hz);
    recorder_fact(recorder, FACT_STACKS_LOWEST_HZ, stacks->lowest_hz);
    recorder_fact(recorder, FACT_STACKS_SAMPLES, counts.samples);
    recorder_fact(recorder, FACT_STACKS_INCOMPLETE, counts.incomplete);
    recorder_fact(recorder, FACT_STACKS_DROPPED, router_dropped(&stacks->router));
    recorder_fact(recorder, FACT_STACKS_PYTHON, counts.python);
    recorder_fact(recorder, FACT_STACKS_TORN, counts.torn);
    recorder_fact(recorder, FACT_STACKS_HANDLER_TIME, ring ? (double)ring->handler_ns / 1e9 : 0);
    stacks->counted_s = stacks->tree->now_s;
}

static void warn_if_dropped(const struct stacks *stacks)
{
    double dropped = router_dropped(&stacks->router);
    if (dropped > 0.01 * stacks->interface->counts(stacks->unwinder).samples)
        recorder_warn(stacks->tree->recorder, "stacks-dropped",
                      "%.0f stack samples were dropped because runprof could not keep up; try a "
                      "lower rate, such as --stacks=20",
                      dropped);
}

struct stacks *stacks_create(struct tree *tree, double hz, bool is_silent)
{
    if (!timer_check_filter_spares_agent())
        guard_forgo_timers();
    AUTO_FREE char *path = procfs_installed_path("lib/runprof/" UNWINDER_LIBRARY);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const struct unwinder_interface *interface = library ? dlsym(library, UNWINDER_SYMBOL) : NULL;
    if (!interface) {
        AUTO_FREE char *message =
            text_format("no stacks can be sampled (they need x86-64 or aarch64, and the "
                        "whole installation): %s; all else is "
                        "recorded",
                        dlerror());
        recorder_warn(tree->recorder, "stacks-unavailable", "%s", message);
        notices_say(&(struct notices){is_silent}, "stacks-unavailable", message);
        return NULL;
    }
    struct stacks *stacks = allocate(1, sizeof *stacks);
    *stacks = (struct stacks){.tree = tree,
                              .hz = hz,
                              .running_hz = hz,
                              .lowest_hz = hz,
                              .period_s = 1 / hz,
                              .interface = interface,
                              .agentless_gap = GAP_ATTACHED,
                              .notices.is_silent = is_silent,
                              .rows = {tree->recorder, tree->secrets}};
    stacks->unwinder =
        interface->create(tree->fs, &(struct unwind_listener){stacks, on_warning, on_renamed});
    stacks->naming_queue = (struct naming_queue){&stacks->rows, interface, stacks->unwinder};
    stacks->router.fs = tree->fs;
    stacks->router.processes =
        (struct process_listener){stacks, on_announced, on_stood_down, on_reported};
    lives_init(&stacks->lives, tree);
    stacks->running =
        (struct running){&stacks->router, interface, stacks->unwinder, stacks, on_sampled};
    running_listen(&stacks->running);
    tree->observer = (struct tree_observer){stacks, on_thread_ended, on_program_ended};
    record_counts(stacks);
    return stacks;
}

static struct error *choose_agent(struct procfs *fs, const struct options *options,
                                  const char **name)
{
    enum running_stacks wish = options->running_stacks;
    bool is_certain = false;
    bool needs_shield = wish == RUNNING_STACKS_SHIELDED || !timer_check_passes(fs, &is_certain);
    if (options->heap)
        *name = needs_shield ? SHIELDED_HEAP_AGENT_NAME : HEAP_AGENT_NAME;
    else
        *name = needs_shield ? SHIELDED_AGENT_NAME : AGENT_NAME;
    return needs_shield && is_certain && wish == RUNNING_STACKS_AUTO ? timer_check_shield(fs)
                                                                     : NULL;
}

static struct error *enable_agent(struct stacks *stacks, const struct options *options,
                                  double cores, char *const **environment)
{
    struct procfs *fs = stacks->tree->fs;
    struct ring_reader *reader = &stacks->router.reader;
    if (!timer_check_filter_spares_agent())
        return error_format("a seccomp filter here forbids a system call that sampling needs");
    const char *agent;
    TRY(choose_agent(fs, options, &agent));
    TRY(ring_reader_init(reader, cores));
    if (options->heap)
        ring_reader_follow_heap(reader);
    stacks->file_counts = (struct file_counts){reader->files, &stacks->rows, stacks->tree->secrets};
    door_open(&stacks->router.door, fs, reader);
    reader->ring->may_read_memory = procfs_may_read_memory(fs);
    ring_reader_set_period(reader, PERIOD_STRETCH / stacks->hz);
    stacks->interface->follow_unloads(stacks->unwinder, reader->ring->unloads);
    return preload_add_agent(fs, agent, options->command[0], environment, reader->address);
}

char *const *stacks_environment(struct stacks *stacks, char *const *environment,
                                const struct options *options, double cores)
{
    if (options->heap)
        stacks->heap = heap_create(stacks->tree, &stacks->running, &stacks->naming_queue);
    if (options->running_stacks == RUNNING_STACKS_OFF) {
        stacks->agentless_gap = GAP_AGENT_OFF;
        return environment;
    }
    if (!preload_suits(options->command[0])) {
        stacks->agentless_gap = GAP_FOREIGN_PARENT;
        return environment;
    }
    AUTO_ERROR struct error *error = enable_agent(stacks, options, cores, &environment);
    if (error) {
        AUTO_FREE char *message =
            text_format("running stacks are off: %s; all else is recorded", error->message);
        on_warning(stacks, "agent-off", "", message);
    }
    stacks->agentless_gap = error ? GAP_AGENT_OFF : GAP_NOT_PRELOADED;
    return environment;
}

void stacks_attach(struct stacks *stacks)
{
    AUTO_FREE char *message = notices_describe_gap(GAP_ATTACHED, NULL);
    notices_say(&stacks->notices, "stacks-missing", message);
}

static bool release_named(struct stacks *stacks)
{
    bool is_all = naming_queue_release(&stacks->naming_queue);
    return (!stacks->heap || heap_release(stacks->heap)) && is_all;
}

void stacks_drain(struct stacks *stacks, double now_s)
{
    stacks->tree->now_s = fmax(stacks->tree->now_s, now_s);
    router_drain(&stacks->router, false);
    lives_sweep(&stacks->lives, false);
    release_named(stacks);
}

void stacks_after_scan(struct stacks *stacks)
{
    lives_settle(&stacks->lives, &stacks->router);
}

double stacks_step(struct stacks *stacks, double now_s)
{
    /* First, since how long the ring takes depends on what the job did. */
    if (now_s - stacks->stepped_s >= 0.5 / stacks->hz)
        waits_step(stacks, now_s);
    stacks_drain(stacks, now_s);
    stacks->interface->tidy(stacks->unwinder);
    bool is_calm = now_s - stacks->stirred_s > CALM_AFTER_S;
    stacks->period_s = is_calm ? fmax(1 / stacks->hz, CALM_PERIOD_S) : 1 / stacks->hz;
    /* Uneven steps, so that no loop of the job's keeps time with them. */
    double step_s = (0.5 + erand48(stacks->random_state)) * stacks->period_s;
    return now_s + fmin(step_s, LONGEST_STEP_S);
}

static void adjust_rate(struct stacks *stacks)
{
    double now_s = stacks->tree->now_s;
    double hz = stack_rate_hz(stacks->hz, now_s, recent_load_update(&stacks->load, now_s));
    if (!stacks->router.reader.ring)
        return;
    stacks->running_hz = hz;
    stacks->lowest_hz = fmin(stacks->lowest_hz, hz);
    ring_reader_set_period(&stacks->router.reader, PERIOD_STRETCH / hz);
}

double stacks_tick(struct stacks *stacks)
{
    array_each (process, &stacks->tree->processes)
        if ((*process)->changed && !(*process)->gone && (*process)->program.row != NO_ROW)
            coverage_settle(stacks, *process, false);
    adjust_rate(stacks);
    file_counts_record(&stacks->file_counts, stacks->tree->now_s, false);
    if (stacks->tree->now_s - stacks->counted_s >= COUNTS_PERIOD_S)
        record_counts(stacks);
    bool missed_too_much = stacks->unreadable_s > 0.05 + 0.01 * stacks->stepped_s;
    return missed_too_much ? NAN : stacks->io_wait_s;
}

void stacks_after_rows(struct stacks *stacks, const union cell row[TREE_COLUMNS])
{
    if (stacks->heap)
        heap_tick(stacks->heap, row);
}

void stacks_finish(struct stacks *stacks, double now_s)
{
    stacks->tree->now_s = fmax(stacks->tree->now_s, now_s);
    router_drain(&stacks->router, true);
    lives_sweep(&stacks->lives, true);
    file_counts_record(&stacks->file_counts, stacks->tree->now_s, true);
    record_counts(stacks);
    warn_if_dropped(stacks);
}

void stacks_close(struct stacks *stacks)
{
    stacks->interface->settle_names(stacks->unwinder);
    /* A kill must not cost what is known already. */
    if (!release_named(stacks))
        recorder_flush(stacks->tree->recorder);
    while (!release_named(stacks))
        clock_sleep(NAMES_POLL_S);
    source_lines_store(stacks->tree->recorder, stacks->tree->secrets, stacks->rows.lacks_classes);
}
