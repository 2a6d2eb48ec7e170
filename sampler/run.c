#include "sampler/run.h"

#include <errno.h>
#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "proc/base/text.h"
#include "sampler/attach.h"
#include "sampler/cautions.h"
#include "sampler/conclude.h"
#include "sampler/context.h"
#include "sampler/detach.h"
#include "sampler/guard.h"
#include "sampler/marks/listener.h"
#include "sampler/output.h"
#include "sampler/supervise.h"
#include "writer/store.h"

/* Lives until the process exits: a stuck monitor may still wake up and look at it. */
static struct run {
    const struct options *options;
    struct inheritance inheritance;
    struct procfs fs;
    struct secrets secrets;
    text_array command; /* without its secrets */
    struct allocation allocation;
    struct placement placement;
    double kills_before;
    struct recorder recorder;
    struct output output;
    struct job job;
    struct witness witness;
    struct monitor monitor;
    struct collector *collector;
    struct listener *listener;
} run;

static struct error *open_recording(const struct options *options, json_t *summary)
{
    AUTO_FREE char *file = NULL, *json = NULL;
    placement_add_tags(&run.placement, json_section(summary, "tags"));
    if (options->json && !text_equal(options->json, "-") && run.placement.rank >= 0 &&
        !options->battery)
        TRY(error_wrap(context_expand(options->json, summary, &run.placement, &json), "--json"));
    if (options->marks || options->metrics.count)
        TRY(collector_create(options, summary, &run.collector));
    if (options->record)
        TRY(error_wrap(context_expand(options->record, summary, &run.placement, &file),
                       "--record"));
    bool quiet = run.placement.rank > 0 && !options->all_ranks;
    struct destination destination = {options->no_record, file, options->store,
                                      options->journal_directory, quiet};
    TRY(recorder_open(&run.recorder, summary, &destination, options->idle_below_percent));
    return output_open(&run.output, options, json ? json : options->json, quiet, summary);
}

static struct error *learn_command(const struct options *options)
{
    if (options->pid)
        TRY(attach_check(&run.fs, (pid_t)options->pid, &run.command));
    for (char **word = options->command; *word; word++)
        *array_push(&run.command) = text_copy(*word);
    *array_push(&run.command) = NULL;
    secrets_init(&run.secrets, environ, run.command.items);
    run.command.count--;
    redact_words(&run.secrets, &run.command);
    return NULL;
}

static struct error *prepare(const struct options *options)
{
    AUTO_ERROR struct error *no_proc = procfs_init(&run.fs, "/proc");
    TRY(learn_command(options));
    run.placement.rank = -1;
    if (!options->pid)
        placement_find(&run.fs, &run.placement);
    bool has_stacks;
    TRY(error_wrap(placement_is_chosen(&run.placement, options->stack_ranks, &has_stacks),
                   "--stack-ranks"));
    allocation_read(&run.fs, options->pid ? (pid_t)options->pid : getpid(), &run.allocation);
    run.kills_before = allocation_oom_kills(&run.allocation);
    TRY(open_recording(
        options, context_describe(options, &run.command, &run.secrets, &run.fs, &run.allocation)));
    if (no_proc)
        recorder_warn(&run.recorder, "no-proc", "%s", no_proc->message);
    caution_if_launcher(&run.recorder, &run.command);

    struct monitor *monitor = &run.monitor;
    monitor_init(monitor, options, &run.job, &run.fs, &run.recorder);
    struct tree *tree = &monitor->tree;
    tree_init(tree, &run.fs, &run.recorder, &run.secrets);
    tree->adopter = options->pid ? 0 : getpid();
    /* A shell that execs us leaves us its children, and one that we attach to has us as a child. */
    tree->lacks_children_files = procfs_list_children(&run.fs, (struct task_id){getpid(), getpid()},
                                                      NULL, &tree->strangers) != 0;
    *array_push(&tree->strangers) = getpid();
    if (run.collector) {
        collector_attach(run.collector, &run.recorder, &run.secrets);
        TRY(listener_create(run.collector, monitor, &run.inheritance, &run.listener));
    }
    if (options->stacks_hz > 0 && has_stacks)
        monitor->stacks = stacks_create(tree, options->stacks_hz);
    recorder_flush(&run.recorder);
    return NULL;
}

static struct error *launch(const struct options *options)
{
    struct stacks *stacks = run.monitor.stacks;
    char *const *environment =
        stacks ? stacks_environment(stacks, environ, options->command[0], run.allocation.cores)
               : environ;
    supervise_block_signals();
    if (!options->detach)
        witness_start(&run.witness, options->argv);
    struct error *error = job_launch(&run.job, options->command, environment, &run.inheritance);
    if (options->detach)
        detach_leave_group();
    return error;
}

/* A gate that found no record of tonight's failure would judge last night's runs. */
static void record_as_failed(void)
{
    json_object_set_new(run.recorder.summary, "complete", json_true());
    json_object_set_new(run.recorder.summary, "failed", json_true());
    recorder_finish(&run.recorder);
}

static void report_exec_failure(void)
{
    siginfo_t info;
    errno = run.job.exec_failure;
    error_report(error_errno("cannot run %s", run.command.items[0]));
    waitid(P_PID, (id_t)run.job.pid, &info, WEXITED | WNOWAIT);
    job_poll(&run.job);
    waitpid(run.job.pid, NULL, 0);
    json_set_number(run.recorder.summary, "exit_status", WEXITSTATUS(run.job.status));
    if (run.options->battery)
        record_as_failed();
}

static void hand_back_to_caller(void)
{
    if (run.recorder.path && !run.options->quiet)
        error_report(error_format("recording %.*s in the background (see: runprof-analyze watch)",
                                  SHORT_ID_LENGTH, json_text_at(run.recorder.summary, "id")));
    detach_release(run.job.status);
}

static void measure(const struct options *options)
{
    struct tree *tree = &run.monitor.tree;
    guard_install(&run.job);
    tree->root = options->pid ? (pid_t)options->pid : run.job.pid;
    tree->hint = (struct hint){tree->root, &run.command};
    tree->launch_s = run.job.start_s;
    *array_push(&tree->strangers) = run.witness.pid;
    monitor_start(&run.monitor);
    if (run.listener)
        listener_start(run.listener, &run.inheritance);
    if (options->detach && !supervise(&run.job, &run.witness, &run.monitor, UNTIL_COMMAND_ENDS))
        hand_back_to_caller();
    supervise(&run.job, &run.witness, &run.monitor, UNTIL_RECORDED);
    if (run.listener && !guard_tripped())
        listener_finish(run.listener);
    if (guard_tripped())
        return;
    conclude(&run.monitor);
    caution_if_out_of_memory(&run.recorder, &run.allocation, run.kills_before);
    recorder_finish(&run.recorder);
    if (options->pid)
        attach_fill_usage(&run.job, run.recorder.summary);
}

/* After --duration the command goes on, and GNU time's text needs its end. */
static void see_out(const struct options *options)
{
    bool early = !options->format && !guard_tripped();
    if (early)
        output_write(&run.output, options, &run.job, &run.recorder);
    supervise(&run.job, &run.witness, &run.monitor, UNTIL_COMMAND_ALONE_ENDS);
    witness_stop(&run.witness);
    if (!early && !guard_tripped())
        output_write(&run.output, options, &run.job, &run.recorder);
}

struct error *run_measured(const struct options *options, const struct inheritance *inheritance,
                           int *status)
{
    run.options = options;
    run.inheritance = *inheritance;
    run.witness.socket = -1;
    if (options->detach)
        TRY(detach_split(options->argv));
    struct error *error = prepare(options);
    if (!error && options->hook_failed) {
        record_as_failed();
        if (run.listener)
            listener_finish(run.listener);
        *status = W_EXITCODE(EXIT_OWN_FAILURE, 0);
        return NULL;
    }
    if (!error && options->pid) {
        supervise_block_signals();
        run.job =
            (struct job){.start_s = clock_now(), .ended = true, .lock = PTHREAD_MUTEX_INITIALIZER};
    } else if (!error) {
        error = launch(options);
    }
    if (error || run.job.exec_failure) {
        witness_stop(&run.witness);
        if (error || !options->battery)
            recorder_abandon(&run.recorder);
        if (run.listener)
            listener_finish(run.listener);
    }
    TRY(error);
    if (run.job.exec_failure)
        report_exec_failure();
    else
        measure(options);
    see_out(options);
    *status = run.job.status;
    return NULL;
}
