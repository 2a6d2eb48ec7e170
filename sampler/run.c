#include "sampler/run.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proc/base/text.h"
#include "sampler/conclude.h"
#include "sampler/context.h"
#include "sampler/guard.h"
#include "sampler/output.h"
#include "sampler/supervise.h"

/* Lives until the process exits: a stuck monitor may still wake up and look at it. */
static struct run {
    struct procfs fs;
    struct secrets secrets;
    text_array command; /* without its secrets */
    struct allocation allocation;
    struct recorder recorder;
    struct output output;
    struct job job;
    struct witness witness;
    struct monitor monitor;
} run;

static struct error *open_recording(const struct options *options, json_t *summary)
{
    AUTO_FREE char *file = NULL;
    if (options->record)
        TRY(error_wrap(context_expand(options->record, summary, &file), "--record"));
    struct destination destination = {options->no_record, file, options->store};
    TRY(recorder_open(&run.recorder, summary, &destination, options->idle_below_percent));
    struct error *error = output_open(&run.output, options, summary);
    if (error)
        recorder_abandon(&run.recorder);
    return error;
}

static struct error *prepare(const struct options *options)
{
    AUTO_ERROR struct error *no_proc = procfs_init(&run.fs, "/proc");
    secrets_init(&run.secrets, environ, options->command);
    for (char **word = options->command; *word; word++)
        *array_push(&run.command) = text_copy(*word);
    redact_words(&run.secrets, &run.command);
    allocation_read(&run.fs, getpid(), &run.allocation);
    TRY(open_recording(
        options, context_describe(options, &run.command, &run.secrets, &run.fs, &run.allocation)));
    if (no_proc)
        recorder_warn(&run.recorder, "no-proc", "%s", no_proc->message);

    struct monitor *monitor = &run.monitor;
    *monitor = (struct monitor){
        .options = options, .job = &run.job, .fs = &run.fs, .recorder = &run.recorder};
    struct tree *tree = &monitor->tree;
    tree_init(tree, &run.fs, &run.recorder, &run.secrets);
    tree->adopter = getpid();
    /* A shell that execs us leaves us its children. */
    tree->lacks_children_files = procfs_list_children(&run.fs, (struct task_id){getpid(), getpid()},
                                                      NULL, &tree->strangers) != 0;
    if (options->stacks_hz > 0)
        monitor->stacks = stacks_create(tree, options->stacks_hz);
    recorder_flush(&run.recorder);
    return NULL;
}

static struct error *launch(const struct options *options, const struct inheritance *inheritance)
{
    struct stacks *stacks = run.monitor.stacks;
    char *const *environment =
        stacks ? stacks_environment(stacks, environ, options->command[0], run.allocation.cores)
               : environ;
    supervise_block_signals();
    witness_start(&run.witness, options->argv);
    struct error *error = job_launch(&run.job, options->command, environment, inheritance);
    if (error || run.job.exec_failure) {
        witness_stop(&run.witness);
        recorder_abandon(&run.recorder);
    }
    return error;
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
}

static void measure(void)
{
    struct tree *tree = &run.monitor.tree;
    guard_install(&run.job);
    tree->root = run.job.pid;
    tree->hint = (struct hint){run.job.pid, &run.command};
    tree->launch_s = run.job.start_s;
    *array_push(&tree->strangers) = run.witness.pid;
    monitor_start(&run.monitor);
    supervise(&run.job, &run.witness, &run.monitor);
    witness_stop(&run.witness);
    if (guard_tripped())
        exit_with_status(run.job.status);
    conclude(&run.monitor);
    recorder_finish(&run.recorder);
}

struct error *run_measured(const struct options *options, const struct inheritance *inheritance,
                           int *status)
{
    TRY(prepare(options));
    TRY(launch(options, inheritance));
    if (run.job.exec_failure)
        report_exec_failure();
    else
        measure();
    output_write(&run.output, options, &run.job, &run.recorder);
    *status = run.job.status;
    return NULL;
}
