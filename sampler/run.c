#include "sampler/run.h"

#include <errno.h>
#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "proc/base/text.h"
#include "sampler/info/context.h"
#include "sampler/info/cores.h"
#include "sampler/info/gpu_allotment.h"
#include "sampler/info/run_warnings.h"
#include "sampler/jit/sweeper.h"
#include "sampler/jit/variables.h"
#include "sampler/last_rows.h"
#include "sampler/launch/attach.h"
#include "sampler/launch/detach.h"
#include "sampler/launch/fault_handler.h"
#include "sampler/launch/helper.h"
#include "sampler/launch/late_writer.h"
#include "sampler/launch/signals.h"
#include "sampler/marks/listener.h"
#include "sampler/marks/timer_files.h"
#include "sampler/output/output.h"
#include "sampler/sources/table.h"
#include "sampler/sources/traffic/network_start.h"
#include "sampler/supervisor.h"
#include "writer/store.h"

/* Lives until the process exits: a stuck monitor may still wake up and look at it. */
static struct run {
    const struct options *options;
    struct inheritance inheritance;
    struct procfs fs;
    struct secrets secrets;
    text_array command; /* without its secrets */
    struct allocation allocation;
    struct network_start network;
    struct rank_info rank_info;
    json_t *description;
    struct recorder recorder;
    struct output output;
    struct job job;
    struct group_signal_probe probe;
    struct sweeper sweeper;
    struct monitor monitor;
    struct supervisor supervisor;
    struct collector *collector;
    struct listener *listener;
    struct timer_files *timer_files;
} run;

static struct error *open_recording(const struct options *options, json_t *description)
{
    AUTO_FREE char *file = NULL, *json = NULL;
    rank_info_add_tags(&run.rank_info, json_section(description, "tags"));
    if (options->json && !text_equal(options->json, "-") && run.rank_info.rank >= 0 &&
        !options->battery)
        TRY(error_wrap(context_expand(options->json, description, &run.rank_info, &json),
                       "--json"));
    if (options->marks || options->metrics.count)
        TRY(collector_create(options, description, &run.collector));
    if (options->timers.count)
        TRY(error_wrap(timer_files_create(options, description, &run.rank_info, &run.timer_files),
                       "--timers"));
    if (options->record)
        TRY(error_wrap(context_expand(options->record, description, &run.rank_info, &file),
                       "--record"));
    bool quiet = run.rank_info.rank > 0 && !options->all_ranks;
    struct destination destination = {options->no_record, file, options->store,
                                      options->journal_directory, quiet};
    TRY(recorder_open(&run.recorder, description, &destination));
    AUTO_FREE char *text = options->output && !options->append
                               ? rank_info_own_file(&run.rank_info, options->output)
                               : NULL;
    return output_open(&run.output, options, text ? text : options->output,
                       json ? json : options->json, quiet, description);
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
    run.rank_info.rank = -1;
    if (!options->pid)
        rank_info_find(&run.fs, &run.rank_info);
    bool has_stacks;
    TRY(error_wrap(rank_info_is_chosen(&run.rank_info, options->stack_ranks, &has_stacks),
                   "--stack-ranks"));
    allocation_read(&run.fs, options->pid ? (pid_t)options->pid : getpid(), &run.allocation);
    run.description =
        context_describe(options, &run.command, &run.secrets, &run.fs, &run.allocation);
    cores_describe(run.description, &run.fs, options->pid ? NULL : &run.rank_info);
    gpu_allotment_describe(run.description, options->pid != 0);
    TRY(open_recording(options, run.description));
    if (no_proc)
        recorder_warn(&run.recorder, "no-proc", "%s", no_proc->message);
    warn_if_launcher(&run.recorder, &run.command);
    array_each (caution, &options->cautions.given)
        recorder_warn_about(&run.recorder, caution->code, caution->message, "%s", caution->message);

    struct monitor *monitor = &run.monitor;
    monitor_init(monitor, options, &run.job, &run.fs, &run.recorder);
    kill_watch_init(&monitor->kills, &run.fs, &run.allocation);
    struct tree *tree = &monitor->tree;
    tree_init(tree, &run.fs, &run.recorder, &run.secrets);
    tree->shared.has_peers = rank_info_has_peers(&run.rank_info);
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
        monitor->stacks =
            stacks_create(tree, options->stacks_hz, !output_takes_remarks(&run.output, options));
    recorder_flush(&run.recorder);
    return NULL;
}

static char *const *job_environment(const struct options *options)
{
    struct stacks *stacks = run.monitor.stacks;
    if (!stacks)
        return environ;
    AUTO_ERROR struct error *error =
        options->jit ? sweeper_start(&run.sweeper, options->argv) : NULL;
    char *const *environment = stacks_environment(stacks, environ, options, run.allocation.cores);
    if (!options->jit)
        return environment;
    /* Only agents can tell where the variables would do harm, and what they leave. */
    if (!error && environment != environ)
        return jit_add_variables(environment, run.sweeper.folder, &run.recorder);
    recorder_warn(&run.recorder, "jit-unavailable", "--jit is off: %s",
                  error ? error->message : "it needs running stacks");
    return environment;
}

static struct error *launch(const struct options *options)
{
    char *const *environment = job_environment(options);
    signals_block();
    if (!options->detach)
        group_signal_probe_start(&run.probe, options->argv);
    network_start_read(&run.fs, false, &run.network);
    struct error *error = job_launch(&run.job, options->command, environment, &run.inheritance);
    if (options->detach)
        detach_leave_group();
    return error;
}

/* A gate that found no record of tonight's failure would judge last night's runs. */
static void record_as_failed(void)
{
    recorder_fact(&run.recorder, FACT_FAILED, 1);
    recorder_fact(&run.recorder, FACT_COMPLETE, 1);
    recorder_close(&run.recorder);
    recorder_collect(&run.recorder, &(struct journal_rest){0});
}

static void report_exec_failure(void)
{
    siginfo_t info;
    errno = run.job.exec_failure;
    error_report(error_errno("cannot run %s", run.command.items[0]));
    waitid(P_PID, (id_t)run.job.pid, &info, WEXITED | WNOWAIT);
    job_poll(&run.job);
    waitpid(run.job.pid, NULL, 0);
    recorder_fact(&run.recorder, FACT_EXIT_STATUS, WEXITSTATUS(run.job.status));
    signals_allow_stops(&run.inheritance);
    if (run.options->battery)
        record_as_failed();
    else
        recorder_abandon(&run.recorder);
    run.supervisor.state = SUPERVISOR_DONE;
}

static void hand_back_to_caller(void)
{
    if (run.recorder.path && !run.options->quiet)
        error_report(error_format("recording %.*s in the background (see: runprof-analyze watch)",
                                  SHORT_ID_LENGTH, json_text_at(run.description, "id")));
    detach_release(run.job.status);
}

static void start_threads(const struct options *options)
{
    struct tree *tree = &run.monitor.tree;
    fault_handler_install(&run.job, &run.recorder);
    tree->root = options->pid ? (pid_t)options->pid : run.job.pid;
    tree->hint = (struct hint){tree->root, &run.command};
    tree->launch_s = run.job.start_s;
    *array_push(&tree->strangers) = run.probe.pid;
    if (run.sweeper.pid)
        *array_push(&tree->strangers) = run.sweeper.pid;
    schedule_init(&run.monitor.sources, source_table,
                  (struct job_view){tree->root, run.job.start_s, &run.allocation, &run.network,
                                    options, tree},
                  &run.recorder);
    monitor_claim_descriptors(&run.fs);
    recorder_start_flusher(&run.recorder, job_wake_main_thread);
    monitor_start(&run.monitor);
    if (run.listener)
        listener_start(run.listener, &run.inheritance);
}

static void save(const struct options *options)
{
    last_rows_write(&run.monitor);
    /* One that ended the job is no reason to cut the saving short. */
    if (run.job.ended)
        signals_discard_stops();
    recorder_close(&run.recorder);
    supervise(&run.supervisor, SUPERVISOR_JOB_ONLY);
    struct journal_rest rest;
    if (!fault_handler_tripped() && !recorder_collect(&run.recorder, &rest))
        late_writer_start(&rest, options->argv);
}

static void measure(const struct options *options)
{
    start_threads(options);
    if (options->detach && supervise_command(&run.supervisor))
        hand_back_to_caller();
    supervise(&run.supervisor, SUPERVISOR_SAVING);
    if (run.listener && !fault_handler_tripped())
        listener_finish(run.listener);
    if (run.timer_files && !fault_handler_tripped())
        timer_files_finish(run.timer_files, &run.recorder, &run.secrets);
    if (!fault_handler_tripped())
        save(options);
    if (options->pid && !fault_handler_tripped())
        attach_fill_usage(&run.job, run.recorder.summary);
}

/* After --duration the command goes on, and GNU time's text needs its end. */
static void see_out(const struct options *options)
{
    bool prints_early = !options->format && !job_poll(&run.job);
    if (prints_early && !fault_handler_tripped())
        output_write(&run.output, options, &run.job, &run.recorder);
    supervise(&run.supervisor, SUPERVISOR_DONE);
    group_signal_probe_stop(&run.probe);
    sweeper_finish(&run.sweeper);
    helper_reap_ended();
    if (prints_early || fault_handler_tripped())
        return;
    signals_discard_stops();
    signals_allow_stops(&run.inheritance);
    output_write(&run.output, options, &run.job, &run.recorder);
}

struct error *run_measured(const struct options *options, const struct inheritance *inheritance,
                           int *status)
{
    run.options = options;
    run.inheritance = *inheritance;
    run.probe.socket = -1;
    if (options->detach)
        TRY(detach_split(options->argv));
    run.supervisor = (struct supervisor){&run.job, &run.probe, &run.monitor};
    /* A battery or --detach has blocked them, and opening the store may hang. */
    signals_allow_stops(inheritance);
    struct error *error = prepare(options);
    if (!error && options->hook_failed) {
        record_as_failed();
        if (run.listener)
            listener_finish(run.listener);
        *status = W_EXITCODE(EXIT_OWN_FAILURE, 0);
        return NULL;
    }
    if (!error && options->pid) {
        if (run.monitor.stacks)
            stacks_attach(run.monitor.stacks);
        signals_block();
        network_start_read(&run.fs, true, &run.network);
        run.job =
            (struct job){.start_s = clock_now(), .ended = true, .lock = PTHREAD_MUTEX_INITIALIZER};
    } else if (!error) {
        error = launch(options);
    }
    if (error || run.job.exec_failure) {
        group_signal_probe_stop(&run.probe);
        if (error)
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
