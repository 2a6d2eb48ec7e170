#include "sampler/options.h"

#include <math.h>

#include "proc/base/flags.h"
#include "proc/base/text.h"
#include "sampler/output/gnu_time.h"
#include "writer/reduce/phases.h"

#define AT(member) offsetof(struct options, member)
#define SHORTEST_INTERVAL_S 0.001
enum { DEFAULT_STACKS_HZ = 100, HIGHEST_STACKS_HZ = 1000 };

static const struct flag flags[] = {
    {.help = "Measuring"},
    {"stacks", 's', FLAG_OPTIONAL, AT(stacks), "HZ",
     "sample call stacks, 100 times a second by default"},
    {"heap", 0, FLAG_SWITCH, AT(heap), NULL, "say which code holds the memory; implies --stacks"},
    {"jit", 0, FLAG_SWITCH, AT(jit), NULL,
     "name Java's, Node's and Julia's code; implies --stacks"},
    {"running-stacks", 0, FLAG_TEXT, AT(running_stacks_word), "WHEN",
     "sample running threads: auto, on, off or shielded"},
    {"own-code", 0, FLAG_LIST, AT(own_code.own), "GLOB",
     "count this package, folder or library as yours"},
    {"library-code", 0, FLAG_LIST, AT(own_code.library), "GLOB", "count it as a library"},
    {"gpu", 0, FLAG_SWITCH, AT(gpu), NULL, "sample GPUs without waiting for the job to load CUDA"},
    {"no-gpu", 0, FLAG_SWITCH, AT(no_gpu), NULL, "never sample GPUs"},
    {"interval", 'i', FLAG_DURATION, AT(interval_s), "TIME",
     "a fixed time between samples, such as 250ms"},
    {"idle-below", 0, FLAG_PERCENT, AT(idle_below_percent), "PERCENT",
     "the share of a core under which the job is idle (5)"},
    {"marks", 0, FLAG_SWITCH, AT(marks), NULL, "collect [PERF] lines, and those in $RUNPROF_MARKS"},
    {"metric", 0, FLAG_LIST, AT(metrics), "NAME=REGEX",
     "take a number from the output; NAME:higher is better"},
    {"timers", 0, FLAG_LIST, AT(timers), "GLOB", "at the end, read E3SM's or GPTL's timer files"},
    {.help = "Services"},
    {"follow", 0, FLAG_SWITCH, AT(follow), NULL, "go on until every descendant has ended"},
    {"detach", 0, FLAG_SWITCH, AT(detach), NULL, "the same, in the background once COMMAND ends"},
    {"pid", 0, FLAG_COUNT, AT(pid), "PID", "watch a running tree, with stacks, until Ctrl-C"},
    {"duration", 0, FLAG_DURATION, AT(duration_s), "TIME", "stop recording then; the job goes on"},
    {.help = "Batteries"},
    {"repeat", 0, FLAG_COUNT, AT(repeat), "N", "run each combination N times"},
    {"warmup", 0, FLAG_COUNT, AT(warmup), "N", "after N runs that are not kept"},
    {"param", 0, FLAG_LIST, AT(parameters), "KEY=A,B",
     "try each value in place of {KEY}; \\, is a comma"},
    {"interleave", 0, FLAG_SWITCH, AT(interleave), NULL,
     "take the combinations in turn, one run of each"},
    {"setup", 0, FLAG_TEXT, AT(setup), "CMD", "run when the combination changes, with $KEY set"},
    {"prepare", 0, FLAG_TEXT, AT(prepare), "CMD", "run before each run, with $KEY set"},
    {.help = "Inside srun or mpirun"},
    {"stack-ranks", 0, FLAG_TEXT, AT(stack_ranks), "LIST",
     "sample stacks in these ranks, as in 0,8-11, or all"},
    {"all-ranks", 0, FLAG_SWITCH, AT(all_ranks), NULL,
     "print every rank's summary, not only rank 0's"},
    {"journal-dir", 0, FLAG_TEXT, AT(journal_directory), "DIR",
     "write here until the end, such as on a local disk"},
    {.help = "Recording"},
    {"name", 'n', FLAG_TEXT, AT(name), "NAME", "name the run; the default is the command's role"},
    {"tag", 't', FLAG_LIST, AT(tags), "KEY=VALUE", "label the run; may be repeated"},
    {"record", 'r', FLAG_TEXT, AT(record), "FILE",
     "record here (%h host, %p pid, %j job, %r rank)"},
    {"store", 0, FLAG_TEXT, AT(store), "DIR", "record into this store"},
    {"no-record", 0, FLAG_SWITCH, AT(no_record), NULL, "print the summary and keep nothing"},
    {"json", 0, FLAG_TEXT, AT(json), "FILE", "write the summary as JSON; - is standard error"},
    {.help = "As in GNU time"},
    {"verbose", 'v', FLAG_SWITCH, AT(verbose), NULL, "print all of the command's resource usage"},
    {"portability", 'p', FLAG_PRESET, AT(format), NULL, "print real, user and sys as POSIX does",
     gnu_posix_format},
    {"format", 'f', FLAG_TEXT, AT(format), "FORMAT", "print FORMAT; %{metric} gives any metric"},
    {"output-file", 'o', FLAG_TEXT, AT(output), "FILE", "print to FILE instead of standard error"},
    {"append", 'a', FLAG_SWITCH, AT(append), NULL, "with -o, add to FILE"},
    {"quiet", 'q', FLAG_SWITCH, AT(quiet), NULL, "do not remark on a failed command"},
    {"version", 'V', FLAG_SWITCH, AT(version), NULL, "print the version"},
    {"help", 'h', FLAG_SWITCH, AT(help), NULL, "print this text"},
};

static const struct flag_set flag_set = {flags, COUNT_OF(flags), true};

void options_print_help(FILE *out)
{
    fputs("Usage: runprof [OPTION...] [--] COMMAND [ARG...]\n"
          "       runprof [OPTION...] --pid PID\n"
          "Run COMMAND, measure its whole process tree, and record it for runprof-analyze.\n",
          out);
    flags_print_help(&flag_set, out);
    fputs("\nThe exit status is the command's. 125: runprof failed before the launch.\n"
          "126: the command is not executable. 127: it was not found.\n",
          out);
}

static void choose_format(struct options *options)
{
    if (options->verbose)
        options->format = gnu_verbose_format;
    if (!options->format)
        options->format = getenv("TIME");
    if (!options->format && (options->output || options->append || options->quiet))
        options->format = gnu_default_format;
}

static struct error *parse_running_stacks(struct options *options)
{
    static const char *const words[] = {[RUNNING_STACKS_AUTO] = "auto",
                                        [RUNNING_STACKS_ON] = "on",
                                        [RUNNING_STACKS_OFF] = "off",
                                        [RUNNING_STACKS_SHIELDED] = "shielded"};
    const char *word = options->running_stacks_word;
    for (size_t i = 0; word && i < COUNT_OF(words); i++) {
        if (text_equal(word, words[i])) {
            options->running_stacks = (enum running_stacks)i;
            return NULL;
        }
    }
    return word ? error_format("--running-stacks: '%s' is not auto, on, off or shielded", word)
                : NULL;
}

static struct error *parse_rate(struct options *options)
{
    bool wants_stacks = options->stacks || options->heap || options->jit ||
                        options->running_stacks_word || options->stack_ranks || options->pid;
    long hz = wants_stacks ? DEFAULT_STACKS_HZ : 0;
    /* -s=50 leaves its equals sign in the value. */
    const char *rate = options->stacks;
    if (rate && *rate)
        TRY(error_wrap(parse_integer(*rate == '=' ? rate + 1 : rate, 1, HIGHEST_STACKS_HZ, &hz),
                       "--stacks"));
    options->stacks_hz = (double)hz;
    return NULL;
}

static struct error *check(const struct options *options)
{
    if (!*options->command && !options->pid)
        return error_format("no command to run (see --help)");
    if (options->pid &&
        (*options->command || options->detach || options->marks || options->metrics.count))
        return error_format("--pid takes no command, and none of --detach, --marks and --metric");
    if (options->pid && (options->running_stacks == RUNNING_STACKS_ON ||
                         options->running_stacks == RUNNING_STACKS_SHIELDED))
        return error_format("--pid cannot sample running threads: they report only if runprof "
                            "started them");
    if (options->pid && options->heap)
        return error_format("--pid cannot follow allocations: for --heap, start the command under "
                            "runprof");
    if (options->heap && options->running_stacks == RUNNING_STACKS_OFF)
        return error_format("--heap needs the library that --running-stacks=off keeps out");
    if (options->pid && options->jit)
        return error_format("--pid cannot change a running program's variables: for --jit, start "
                            "the command under runprof");
    if (options->jit && options->running_stacks == RUNNING_STACKS_OFF)
        return error_format("--jit needs the library that --running-stacks=off keeps out");
    if (options->battery &&
        (options->pid || options->detach || options->record || options->no_record))
        return error_format("a battery is kept in a store, and takes none of --pid, --detach, "
                            "--record and --no-record");
    if (!options->repeat)
        return error_format("--repeat must be at least 1");
    if (options->duration_s <= 0)
        return error_format("--duration must be above 0");
    if (options->interval_s < SHORTEST_INTERVAL_S)
        return error_format("--interval must be at least 1ms");
    if (options->idle_below_percent <= 0)
        return error_format("--idle-below must be above 0");
    if (options->gpu && options->no_gpu)
        return error_format("--gpu and --no-gpu contradict each other");
    if (options->no_record && options->record)
        return error_format("--record and --no-record contradict each other");
    const char *const texts[] = {options->record, options->store, options->json, options->name};
    static const char *const names[] = {"record", "store", "json", "name"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (texts[i] && !*texts[i])
            return error_format("--%s must not be empty", names[i]);
    array_each (tag, &options->tags)
        if (**tag == '=' || !strchr(*tag, '='))
            return error_format("--tag: '%s' is not KEY=VALUE", *tag);
    return NULL;
}

struct error *options_parse(int argc, char **argv, struct options *out)
{
    *out = (struct options){.argv = argv,
                            .repeat = -1,
                            .pid = -1,
                            .interval_s = NAN,
                            .duration_s = INFINITY,
                            .idle_below_percent = IDLE_BELOW_PERCENT};
    int operands;
    TRY(flags_parse(&flag_set, argc, argv, out, &operands));
    out->command = argv + operands;
    if (out->help || out->version)
        return NULL;
    if (!out->pid)
        return error_format("--pid must be above 0");
    out->pid = out->pid < 0 ? 0 : out->pid;
    choose_format(out);
    out->battery = out->repeat >= 0 || out->warmup || out->interleave || out->parameters.count ||
                   out->setup || out->prepare;
    out->repeat = out->repeat < 0 ? 1 : out->repeat;
    out->follow |= out->detach || out->pid;
    TRY(parse_running_stacks(out));
    TRY(parse_rate(out));
    return check(out);
}
