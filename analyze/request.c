#include "analyze/request.h"

#include <math.h>

#include "proc/base/flags.h"
#include "proc/base/text.h"

#define AT(member) offsetof(struct request, member)
#define COMMON_OPTIONS "store help"

static const struct flag flags[] = {
    {"clock", 0, FLAG_TEXT, AT(clock), "CLOCK", "cpu (the default), wait, wall or wakeups"},
    {"by", 0, FLAG_TEXT, AT(by), "KEY", "what a row is, as in the usage line"},
    {"function", 0, FLAG_TEXT, AT(function), "GLOB", "show one function's callers and callees"},
    {"interpreter", 0, FLAG_SWITCH, AT(interpreter), NULL,
     "show the own frames of Python's or R's interpreter"},
    {"python", 0, FLAG_SWITCH, AT(python), NULL,
     "give native code's time to the Python or R that called it"},
    {"own", 0, FLAG_SWITCH, AT(own), NULL,
     "give libraries' time to your own code that called them"},
    {"own-code", 0, FLAG_LIST, AT(own_code.own), "GLOB",
     "count this package, folder or library as yours"},
    {"library-code", 0, FLAG_LIST, AT(own_code.library), "GLOB", "count it as a library"},
    {"inlined", 0, FLAG_SWITCH, AT(inlined), NULL, "give inlined functions their own time"},
    {"all-threads", 0, FLAG_SWITCH, AT(all_threads), NULL,
     "count parked threads and waiting parents too"},
    {"growth", 0, FLAG_SWITCH, AT(growth), NULL, "show whose memory rises and is never freed"},
    {"heap", 0, FLAG_SWITCH, AT(heap), NULL,
     "weigh stacks by the bytes that they hold at the peak"},
    {"as", 0, FLAG_TEXT, AT(as), "FORMAT", "folded, flamegraph, speedscope, pprof, trace or csv"},
    {"from", 0, FLAG_DURATION, AT(from_s), "TIME", "start this long after the launch"},
    {"to", 0, FLAG_DURATION, AT(to_s), "TIME", "stop this long after the launch"},
    {"phase", 0, FLAG_TEXT, AT(phase), "KIND", "only startup, busy or idle phases"},
    {"span", 0, FLAG_TEXT, AT(span), "LABEL", "only inside those marked sections"},
    {"memory", 0, FLAG_SIZE, AT(memory_bytes), "SIZE",
     "the node's memory; by default this allocation's"},
    {"cores", 0, FLAG_NUMBER, AT(cores), "N", "the node's cores; by default this allocation's"},
    {"gpus", 0, FLAG_COUNT, AT(gpus), "N", "the node's GPUs; by default those that the run had"},
    {"gpu-memory", 0, FLAG_SIZE, AT(gpu_memory_bytes), "SIZE",
     "the memory of each; by default as recorded"},
    {"headroom", 0, FLAG_PERCENT, AT(headroom_percent), "PERCENT", "memory to leave free (10)"},
    {"role", 0, FLAG_TEXT, AT(role), "GLOB", "only processes with that role"},
    {"idle-below", 0, FLAG_PERCENT, AT(idle_below_percent), "PERCENT",
     "the share of a core under which the job is idle"},
    {"metric", 0, FLAG_LIST, AT(metrics), "M,...",
     "these metrics; by default time, CPU, memory and yours"},
    {"agg", 0, FLAG_TEXT, AT(aggregate), "FN",
     "median (the default), mean, min, max, first, last, pNN"},
    {"columns", 0, FLAG_TEXT, AT(columns), "KEY,...", "also show commit, host or these tags"},
    {"tolerance", 0, FLAG_LIST, AT(tolerances), "[METRIC=]PERCENT",
     "the smallest change that matters"},
    {"junit", 0, FLAG_TEXT, AT(junit), "FILE", "also write the verdicts as JUnit XML"},
    {"reason", 0, FLAG_TEXT, AT(reason), "TEXT", "why this is the new baseline"},
    {"list", 0, FLAG_SWITCH, AT(list), NULL, "list the baselines, latest first"},
    {"yes", 'y', FLAG_SWITCH, AT(yes), NULL, "do not ask first"},
    {"name", 0, FLAG_TEXT, AT(name), "NAME", "give the runs this name"},
    {"host", 0, FLAG_TEXT, AT(host), "HOST", "give the runs this host"},
    {"decimal", 0, FLAG_TEXT, AT(decimal), "MARK",
     "point or comma, where the file does not show it"},
    {"dates", 0, FLAG_TEXT, AT(dates), "ORDER", "dmy or mdy, where the file does not show it"},
    {"encoding", 0, FLAG_TEXT, AT(encoding), "NAME", "the files' encoding, as iconv names it"},
    {"chart", 0, FLAG_TEXT, AT(chart), "KIND",
     "cpu, memory, io, a series' name, history, distribution, bars, scaling"},
    {"panel", 0, FLAG_TEXT, AT(panel), "KEY", "a panel for each value of this parameter or tag"},
    {"table", 0, FLAG_TEXT, AT(table), "NAME", "which of the recording's tables, as CSV"},
    {"anonymize", 0, FLAG_SWITCH, AT(anonymize), NULL,
     "remove user, host, directories, arguments and source text"},
    {"format", 0, FLAG_TEXT, AT(format_name), "FORMAT",
     "text (the default), json, csv or markdown"},
    {"top", 0, FLAG_COUNT, AT(top), "N", "show N rows of text; 0 shows all"},
    {"output", 'o', FLAG_TEXT, AT(output), "FILE", "write to FILE"},
    {"store", 0, FLAG_TEXT, AT(store), "DIR", "use this store"},
    {"help", 'h', FLAG_SWITCH, AT(help), NULL, "print this text"},
};

static struct flag_set flags_of(const struct command *command, struct flag chosen[COUNT_OF(flags)])
{
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (text_in_list(flags[i].name, command->options) ||
            text_in_list(flags[i].name, COMMON_OPTIONS))
            chosen[count++] = flags[i];
    return (struct flag_set){chosen, count, false};
}

void request_print_help(const struct command *command, FILE *out)
{
    struct flag chosen[COUNT_OF(flags)];
    struct flag_set set = flags_of(command, chosen);
    fprintf(out, "Usage: runprof-analyze %s %s\n%s.\n\n", command->name, command->operands,
            command->help);
    flags_print_help(&set, out);
}

struct error *request_choice(const char *option, const char *value, const char *const *choices,
                             size_t count, int *out)
{
    *out = value ? text_index(value, choices, count) : 0;
    if (*out >= 0)
        return NULL;
    AUTO_BUFFER struct buffer list = {0};
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            buffer_add_text(&list, i + 1 < count ? ", " : " or ");
        buffer_add_text(&list, choices[i]);
    }
    return error_format("--%s: '%s' is not %s", option, value, list.data);
}

struct error *request_parse(const struct command *command, int argc, char **argv,
                            struct request *out)
{
    *out = (struct request){.top = -1,
                            .from_s = -INFINITY,
                            .to_s = INFINITY,
                            .idle_below_percent = NAN,
                            .memory_bytes = NAN,
                            .cores = NAN,
                            .gpus = -1,
                            .gpu_memory_bytes = NAN,
                            .headroom_percent = NAN};
    struct flag chosen[COUNT_OF(flags)];
    struct flag_set set = flags_of(command, chosen);
    int first, format;
    TRY(flags_parse(&set, argc, argv, out, &first));
    for (int i = first; i < argc; i++)
        *array_push(&out->operands) = text_copy(argv[i]);
    if (out->help)
        return NULL;
    if (out->operands.count > command->most_operands)
        return error_format("unexpected '%s' (see: runprof-analyze %s --help)",
                            out->operands.items[command->most_operands], command->name);
    if (out->operands.count < command->fewest_operands)
        return error_format("usage: runprof-analyze %s %s", command->name, command->operands);
    if (out->from_s >= out->to_s)
        return error_format("--from must come before --to");
    TRY(request_choice("format", out->format_name, format_names, FORMAT_COUNT, &format));
    out->format = format;
    return NULL;
}

void request_deinit(struct request *request)
{
    text_array_free(&request->operands);
    text_array_free(&request->metrics);
    text_array_free(&request->own_code.own);
    text_array_free(&request->own_code.library);
    text_array_free(&request->tolerances);
}

const char *request_operand(const struct request *request, size_t index, const char *fallback)
{
    return index < request->operands.count ? request->operands.items[index] : fallback;
}

size_t request_top(const struct request *request, size_t usual)
{
    return request->top < 0 ? usual : (size_t)request->top;
}
