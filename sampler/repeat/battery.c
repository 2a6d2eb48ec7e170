#include "sampler/repeat/battery.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "proc/base/escape.h"
#include "proc/base/file.h"
#include "proc/base/map.h"
#include "proc/base/private.h"
#include "proc/base/style.h"
#include "proc/base/text.h"
#include "sampler/info/rank_info.h"
#include "sampler/launch/signals.h"
#include "sampler/output/output.h"
#include "sampler/repeat/combinations.h"
#include "sampler/repeat/inputs.h"
#include "sampler/repeat/mpi_restart.h"
#include "sampler/repeat/parameter_use.h"
#include "sampler/run.h"
#include "writer/store.h"

enum { BAR_COLUMNS = 24 };
/* After this long, the job's output may have pushed a warning out of sight. */
#define REMIND_AFTER_S 10.0

struct battery {
    const struct options *options;
    const struct inheritance *inheritance;
    struct combinations combinations;
    struct short_text id;
    struct rank_info rank_info;
    struct group_signal_probe probe;
    struct cautions cautions;
    struct inputs inputs;
    text_array settings, command; /* of the combination in progress */
    bool *given_up;               /* for each combination */
    long round;                   /* from 1, or 0 unless the combinations take turns */
    double start_s, done, total, recorded;
    int status, interruption;
    bool shared, stopped;
};

/* It ends its line, since the job's own output comes next. */
static void show_progress(const struct battery *battery, bool warming)
{
    if (!isatty(STDERR_FILENO) || battery->options->quiet)
        return;
    AUTO_BUFFER struct buffer line = {0}, shown = {0};
    for (int i = 0; i < BAR_COLUMNS; i++)
        buffer_add_text(&line, i < BAR_COLUMNS * battery->done / battery->total ? "█" : "░");
    buffer_format(&line, " %.0f of %.0f", battery->done + 1, battery->total);
    if (battery->done)
        buffer_format(
            &line, ", about %s left",
            human_seconds((clock_now() - battery->start_s) * (battery->total / battery->done - 1))
                .text);
    array_each (setting, &battery->settings)
        buffer_format(&line, ", %s", *setting);
    buffer_add_text(&line, warming ? ", warming up" : "");
    style_clip(&shown, line.data, TEXT_COLUMNS);
    fprintf(stderr, "%s\n", shown.data);
}

/* Passes signals on until the child ends. */
static int await(struct battery *battery, pid_t child)
{
    int status = W_EXITCODE(EXIT_OWN_FAILURE, 0);
    if (child < 0)
        error_report(error_errno("cannot start a process"));
    while (child > 0 && waitpid(child, &status, WNOHANG) == 0) {
        bool to_group;
        int signal = signals_next(&battery->probe, &to_group);
        if (signal && !to_group)
            kill(child, signal);
        if (signals_asks_to_stop(signal))
            battery->interruption = signal;
    }
    battery->stopped |= battery->interruption;
    return status;
}

static void note_status(struct battery *battery, int status)
{
    battery->status = battery->status ? battery->status : status;
}

static _Noreturn void become(const struct battery *battery, char *const *command)
{
    job_restore_signals(battery->inheritance);
    execv(command[0], command);
    error_report(error_errno("cannot run %s", command[0]));
    _exit(EXIT_NOT_FOUND);
}

/* Values reach the shell as variables, so none is ever read as code. */
static bool run_hook(struct battery *battery, const char *option, const char *script)
{
    if (!script)
        return !battery->stopped;
    pid_t child = fork();
    if (child == 0) {
        array_each (setting, &battery->settings)
            putenv(*setting);
        become(battery, (char *[]){"/bin/sh", "-c", (char *)script, NULL});
    }
    int status = await(battery, child);
    if (status && !battery->stopped) {
        error_report(error_format("--%s failed (%s %d), so this combination is skipped", option,
                                  WIFEXITED(status) ? "exit" : "signal",
                                  WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status)));
        note_status(battery, W_EXITCODE(EXIT_OWN_FAILURE, 0));
    }
    return !status && !battery->stopped;
}

static _Noreturn void become_run(const struct battery *battery, bool warming, bool hook_failed)
{
    static struct options options;
    static text_array command;
    options = *battery->options;
    command = battery->command;
    *array_push(&command) = NULL;
    options.command = command.items;
    options.name = options.name ? combinations_fill(&battery->settings, options.name) : NULL;
    options.settings = battery->settings;
    options.cautions = battery->cautions;
    array_each (setting, &battery->settings)
        *array_push(&options.tags) = *setting;
    *array_push(&options.tags) = text_format("battery=%.*s", SHORT_ID_LENGTH, battery->id.text);
    /* Ranks need not keep in step, so their order says nothing of which runs belong together. */
    if (battery->shared)
        *array_push(&options.tags) = text_format("turn=%.0f", battery->done + 1);
    if (battery->round)
        *array_push(&options.tags) = text_format("round=%ld", battery->round);
    options.hook_failed = hook_failed;
    options.is_later_turn = battery->done > 0;
    options.append = true;
    options.no_record = warming;
    if (warming)
        options.format = options.output = options.json = NULL;
    close(battery->probe.socket);
    inputs_rewind(&battery->inputs);
    int status;
    struct error *error = run_measured(&options, battery->inheritance, &status);
    if (error)
        error_report(error);
    exit_with_status(error ? W_EXITCODE(EXIT_OWN_FAILURE, 0) : status);
}

static int run_once(struct battery *battery, bool warming, bool hook_failed)
{
    pid_t child = fork();
    if (child == 0)
        become_run(battery, warming, hook_failed);
    return await(battery, child);
}

static bool could_not_start(int status)
{
    return WIFEXITED(status) && WEXITSTATUS(status) >= EXIT_OWN_FAILURE &&
           WEXITSTATUS(status) <= EXIT_NOT_FOUND;
}

/* Returns whether the combination's later turns are worth trying. */
static bool take_turn(struct battery *battery, bool warming)
{
    show_progress(battery, warming);
    int status = run_once(battery, warming, false);
    inputs_after_run(&battery->inputs);
    bool is_first_failure = status && !battery->status && !battery->stopped;
    if (is_first_failure && battery->done == 1 && mpi_starts_once(&battery->rank_info))
        error_report(error_wrap(mpi_restart_error(&battery->rank_info),
                                "the second run failed, perhaps in MPI_Init"));
    if (warming)
        return true;
    note_status(battery, status);
    if (could_not_start(status))
        return false;
    battery->recorded++;
    return true;
}

static bool has_input(struct battery *battery)
{
    if (inputs_before_run(&battery->inputs, &battery->command))
        return true;
    note_status(battery, W_EXITCODE(EXIT_OWN_FAILURE, 0));
    return false;
}

static void run_combination(struct battery *battery, size_t index, long warmups, long repeats)
{
    const struct options *options = battery->options;
    combinations_get(&battery->combinations, index, &battery->settings);
    for (char **word = options->command; *word; word++)
        *array_push(&battery->command) = combinations_fill(&battery->settings, *word);
    bool going = !battery->given_up[index] && run_hook(battery, "setup", options->setup);
    for (long turn = -warmups; turn < repeats && !battery->stopped; turn++) {
        bool warming = turn < 0;
        going = going && run_hook(battery, "prepare", options->prepare) && has_input(battery);
        if (going)
            going = take_turn(battery, warming);
        else if (!warming && !battery->stopped)
            run_once(battery, false, true);
        battery->done++;
    }
    battery->given_up[index] = !going;
    text_array_free(&battery->settings);
    text_array_free(&battery->command);
}

static void run_each_combination(struct battery *battery, long warmups, long repeats)
{
    for (size_t index = 0; index < battery->combinations.count && !battery->stopped; index++)
        run_combination(battery, index, warmups, repeats);
}

static bool interleaves(const struct battery *battery)
{
    return battery->options->interleave && battery->combinations.count > 1;
}

/* A setup may undo what the warm-up did, as a fresh build does, so a warm-up follows each one. */
static bool warms_every_round(const struct battery *battery)
{
    return interleaves(battery) && battery->options->setup;
}

static double count_turns(const struct battery *battery)
{
    double repeats = (double)battery->options->repeat, warmups = (double)battery->options->warmup;
    return (double)battery->combinations.count *
           (repeats + warmups * (warms_every_round(battery) ? repeats : 1));
}

/* Every round has the same order, so ranks agree on it, and no run follows its own like. */
static void run_rounds(struct battery *battery)
{
    long warmups = battery->options->warmup;
    if (!warms_every_round(battery))
        for (; warmups > 0 && !battery->stopped; warmups--)
            run_each_combination(battery, 1, 0);
    while (battery->round < battery->options->repeat && !battery->stopped) {
        battery->round++;
        run_each_combination(battery, warmups, 1);
    }
}

static struct error *check_round_is_free(const struct options *options)
{
    bool taken = false;
    array_each (parameter, &options->parameters)
        taken |= text_after(*parameter, "round=") != NULL;
    array_each (tag, &options->tags)
        taken |= text_after(*tag, "round=") != NULL;
    return taken ? error_format("--interleave tags each run with its round, so no --param or --tag "
                                "can be named 'round'")
                 : NULL;
}

/* A script may run several batteries in one step. Each rank counts its own, in empty files. */
static long batteries_before(uint64_t launch, long rank)
{
    AUTO_FREE char *directory = NULL;
    AUTO_ERROR struct error *error = private_temporary(&directory);
    long count = 0;
    for (; !error; count++) {
        AUTO_FREE char *path =
            text_format("%s/battery-%016" PRIx64 "-%ld-%ld", directory, launch, rank, count);
        AUTO_CLOSE int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (descriptor >= 0 || errno != EEXIST)
            break;
    }
    return count;
}

/* The ranks of one launch share their battery. */
static void name_battery(struct battery *battery)
{
    struct procfs fs;
    AUTO_ERROR struct error *ignored = procfs_init(&fs, "/proc");
    rank_info_find(&fs, &battery->rank_info);
    procfs_deinit(&fs);
    battery->id = store_new_id();
    battery->shared = rank_info_has_peers(&battery->rank_info);
    if (!battery->shared)
        return;
    AUTO_FREE char *launch = text_format("%s %s", battery->rank_info.job, battery->rank_info.step);
    uint64_t key[2] = {hash_bytes(launch, strlen(launch))};
    key[1] = (uint64_t)batteries_before(key[0], battery->rank_info.rank);
    battery->id = short_text_format("%016" PRIx64, hash_bytes(key, sizeof key));
}

static const struct options *with_own_files(const struct battery *battery)
{
    static struct options own;
    own = *battery->options;
    if (own.output && !own.append)
        own.output = rank_info_own_file(&battery->rank_info, own.output);
    if (own.json && !text_equal(own.json, "-"))
        own.json = rank_info_own_file(&battery->rank_info, own.json);
    return &own;
}

static void show_table(struct battery *battery)
{
    const char *store = battery->options->store;
    pid_t child = fork();
    if (child == 0) {
        dup2(STDERR_FILENO, STDOUT_FILENO);
        become(battery, (char *[]){procfs_installed_path("bin/runprof-analyze"), "stats",
                                   text_format("battery=%.*s", SHORT_ID_LENGTH, battery->id.text),
                                   "--top=0", store ? "--store" : NULL, (char *)store, NULL});
    }
    await(battery, child);
}

static struct error *check_options(struct battery *battery)
{
    const struct options *options = battery->options;
    if (options->interleave)
        TRY(check_round_is_free(options));
    if (battery->total > 1 && mpi_starts_once(&battery->rank_info) &&
        mpi_is_used_by(options->command))
        return mpi_restart_error(&battery->rank_info);
    battery->cautions.quiet =
        battery->rank_info.rank > 0 || (options->json && text_equal(options->json, "-"));
    array_each (parameter, &battery->combinations.parameters)
        TRY(parameter_use_check(parameter, options, &battery->cautions));
    return NULL;
}

static void find_inputs(struct battery *battery)
{
    battery->inputs = (struct inputs){.must_go_on = battery->shared,
                                      .has_prepare = battery->options->prepare,
                                      .may_use_notifier = battery->rank_info.rank <= 0,
                                      .cautions = &battery->cautions};
    inputs_find(&battery->inputs);
}

static void show_results(struct battery *battery)
{
    if (!battery->recorded || battery->options->format)
        return;
    /* Other ranks may not have finished yet. */
    if (!battery->shared)
        show_table(battery);
    else if (battery->rank_info.rank == 0)
        error_report(error_format("for the medians, see: runprof-analyze stats battery=%.*s",
                                  SHORT_ID_LENGTH, battery->id.text));
    if (clock_now() - battery->start_s > REMIND_AFTER_S)
        cautions_print_again(&battery->cautions);
}

struct error *battery_run(const struct options *options, const struct inheritance *inheritance,
                          int *status)
{
    static struct battery battery;
    battery = (struct battery){options, inheritance, .start_s = clock_now()};
    name_battery(&battery);
    battery.options = options = with_own_files(&battery);
    TRY(combinations_parse(&options->parameters, &battery.combinations));
    battery.given_up = allocate(battery.combinations.count, sizeof *battery.given_up);
    battery.total = count_turns(&battery);
    TRY(check_options(&battery));
    TRY(output_empty_files(options));
    signals_block();
    group_signal_probe_start(&battery.probe, options->argv);
    find_inputs(&battery);
    if (interleaves(&battery))
        run_rounds(&battery);
    else
        run_each_combination(&battery, options->warmup, options->repeat);
    show_results(&battery);
    group_signal_probe_stop(&battery.probe);
    *status = battery.interruption ? battery.interruption : battery.status;
    return NULL;
}
