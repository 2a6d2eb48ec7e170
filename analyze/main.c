/* runprof-analyze: answers questions about recordings. */
#include <fcntl.h>
#include <math.h>
#include <stdint.h>
#include <unistd.h>

#include "analyze/commands.h"
#include "proc/base/clock.h"
#include "proc/base/file.h"
#include "proc/base/text.h"
#include "proc/base/version.h"
#include "writer/recording.h"
#include "writer/store.h"

enum { EXIT_MISUSE = 2 };

#define CLEAR_SCREEN "\033[H\033[J"
#define TABLE "format top output "
#define WINDOW "from to phase span "

static const struct command commands[] = {
    {"report", "[RUN]", "Everything important, on one screen; as Markdown, for a bug",
     "format output anonymize own-code library-code", 0, 1, ask_report},
    {"why", "[RUN|job=N]", "Where the wall time went, and what to try",
     TABLE WINDOW "own-code library-code", 0, 1, ask_why},
    {"memory", "[RUN] [--by function|line|module|stack] [--growth]",
     "The peak: when, who held it, what kind; and growth",
     TABLE WINDOW "role by growth own-code library-code", 0, 1, ask_memory},
    {"idle", "[RUN]", "Phases, and what the job costs while it has no work",
     TABLE WINDOW "idle-below", 0, 1, ask_idle},
    {"procs", "[RUN] [--by role|pid|thread|command]", "Who used what", TABLE WINDOW "role by", 0, 1,
     ask_procs},
    {"hot", "[RUN] [--by function|line|module|stack|import|task]", "Hot call stacks",
     TABLE WINDOW
     "role by clock function own own-code library-code python interpreter inlined all-threads",
     0, 1, ask_hot},
    {"files", "[RUN] [--by group|file]", "Which files cost what", TABLE "by anonymize", 0, 1,
     ask_files},
    {"spans", "[RUN|job=N|LOG]",
     "Marked sections and timers: how long they took, and on which rank", TABLE WINDOW, 0, 1,
     ask_spans},
    {"gpu", "[RUN|job=N]", "The GPUs: use, memory by process, and energy", TABLE WINDOW "anonymize",
     0, 1, ask_gpu},
    {"capacity", "SELECT[:COUNT]...", "What to ask Slurm for, and how many copies fit on a node",
     TABLE WINDOW "memory cores gpus gpu-memory headroom", 0, SIZE_MAX, ask_capacity},
    {"watch", "[RUN]", "A live view of a run that is being recorded", "format top", 0, 1,
     ask_watch},
    {"job", "[SELECT]", "The ranks and nodes of one parallel job", TABLE, 0, 1, ask_job},
    {"html", "[RUN | SELECT | BASE NEW] -o FILE", "One self-contained page",
     "output metric by agg panel anonymize own-code library-code", 0, 2, ask_html},
    {"plot", "[RUN | SELECT | BASE NEW] -o FILE.png|FILE.svg", "One of the page's charts",
     WINDOW "output chart panel metric by agg", 0, 2, ask_plot},
    {"export", "[RUN] --as FORMAT [--by thread | --heap]", "A run in another tool's format",
     "output as table anonymize " WINDOW "role clock heap by interpreter all-threads", 0, 1,
     ask_export},
    {"list", "[SELECT]", "The runs in the store", TABLE "metric", 0, 1, ask_list},
    {"delete", "SELECT", "Remove runs from the store", "format yes", 1, 1, ask_delete},
    {"import", "FILE...", "History from CSV, time -v, sacct, CIME and other tools",
     TABLE "name host metric decimal dates encoding", 1, SIZE_MAX, ask_import},
    {"stats", "[SELECT] [--by KEY,...]", "Median and spread of each combination", TABLE "metric by",
     0, 1, ask_stats},
    {"compare", "BASE NEW [--by KEY,...] [--own|--python]",
     "What changed, and whether it is more than noise",
     TABLE "metric agg by columns tolerance own own-code library-code python", 2, 2, ask_compare},
    {"bless", "SELECT | --list [SELECT]", "Make runs the baseline", TABLE "metric reason list", 0,
     1, ask_bless},
    {"check", "[SELECT]", "Judge runs against their baseline", TABLE "metric tolerance junit", 0, 1,
     ask_check},
    {"trend", "SELECT [--by KEY,...]", "Steps and slow drift", TABLE "metric by", 1, 1, ask_trend},
    {"scale", "SELECT --by PARAM", "How cost grows with a parameter", TABLE "metric by", 1, 1,
     ask_scale},
    {"recover", "[FILE]", "Turn a killed run's journal into HDF5", TABLE, 0, 1, ask_recover},
    {"metrics", "", "The name and meaning of every metric", TABLE, 0, 0, ask_metrics},
    {"rules", "", "When each finding is given", "format output", 0, 0, ask_rules},
};

static void print_help(void)
{
    puts("Usage: runprof-analyze COMMAND [ARGUMENT...] [OPTION...]\n"
         "Answer questions about what runprof recorded.\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        printf("  %-10s%s\n", commands[i].name, commands[i].help);
    puts("\nRUN is a file, last (the default), last~N, the start of an id, or a name.\n"
         "SELECT is a RUN, or terms such as name=nightly,host=node*,now-7d..now\n"
         "For a command's options: runprof-analyze COMMAND --help\n"
         "Exit status: 0 fine, 1 check failed, 2 wrong use or bad input, 3 no baseline.");
}

static struct error *deliver(const struct request *request, const struct answer *answer)
{
    AUTO_BUFFER struct buffer text = {0};
    struct style style = request->output ? (struct style){"", "", "", "", ""} : style_for(stdout);
    if (!answer->is_file)
        render(answer, request->format, &style, &text);
    const struct buffer *bytes = answer->is_file ? &answer->file : &text;
    if (!request->output && isatty(STDOUT_FILENO) &&
        memchr(buffer_text(bytes), '\0', bytes->length))
        return error_format("this format is not text; give -o FILE");
    if (request->output && recording_recognise(request->output))
        return error_format("%s is a recording, so it is left alone", request->output);
    if (request->output)
        TRY(file_write(request->output, bytes));
    else if (!file_write_all(STDOUT_FILENO, bytes->data, bytes->length))
        return error_errno("cannot write the output");
    size_t i;
    const json_t *warning;
    json_array_foreach (json_object_get(answer->document, "warnings"), i, warning)
        if (request->format == FORMAT_CSV || answer->is_file)
            error_report(error_format("warning: %s", json_text_at(warning, "message")));
    return NULL;
}

/* On a terminal, a live view is drawn again each second, or less often if that is costly. */
static struct error *ask_and_deliver(const struct command *command, struct request *request,
                                     struct answer *answer)
{
    for (bool first = true;; first = false) {
        double start_s = clock_now();
        TRY(command->ask(request, answer));
        bool again =
            answer->ask_again_of && request->format == FORMAT_TEXT && isatty(STDOUT_FILENO);
        if (again)
            json_array_clear(json_object_get(answer->document, "warnings"));
        if (again || !first)
            file_write_all(STDOUT_FILENO, CLEAR_SCREEN, strlen(CLEAR_SCREEN));
        TRY(deliver(request, answer));
        if (!again)
            return NULL;
        /* This name finds the journal now, and the finished file later. */
        text_array_free(&request->operands);
        size_t length = strlen(answer->ask_again_of);
        if (text_ends_with(answer->ask_again_of, JOURNAL_SUFFIX))
            length -= strlen(JOURNAL_SUFFIX);
        *array_push(&request->operands) = text_slice(answer->ask_again_of, length);
        answer_deinit(answer);
        answer_init(answer);
        clock_sleep(fmax(1, 10 * (clock_now() - start_s)));
    }
}

static struct error *run_command(const struct command *command, int argc, char **argv, int *status)
{
    struct request request;
    struct answer answer;
    answer_init(&answer);
    struct error *error = request_parse(command, argc, argv, &request);
    if (!error && request.help)
        request_print_help(command, stdout);
    else if (!error)
        error = ask_and_deliver(command, &request, &answer);
    *status = answer.exit_status;
    answer_deinit(&answer);
    request_deinit(&request);
    return error;
}

/* --store may also come before the command's name. */
static void move_command_first(int argc, char **argv)
{
    int at = 1;
    if (argc > 3 && text_equal(argv[1], "--store"))
        at = 3;
    else if (argc > 2 && text_after(argv[1], "--store="))
        at = 2;
    char *name = argv[at];
    memmove(argv + 2, argv + 1, (size_t)(at - 1) * sizeof *argv);
    argv[1] = name;
}

static struct error *dispatch(int argc, char **argv, int *status)
{
    if (argc < 2)
        return error_format("no command given; try 'runprof-analyze report', or see --help");
    move_command_first(argc, argv);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (text_equal(argv[1], commands[i].name))
            return run_command(&commands[i], argc - 1, argv + 1, status);
    if (text_in_list(argv[1], "--help -h help"))
        print_help();
    else if (text_in_list(argv[1], "--version -V"))
        puts("runprof-analyze " RUNPROF_VERSION);
    else
        return error_format("unknown %s '%s' (see --help)", *argv[1] == '-' ? "option" : "command",
                            argv[1]);
    return NULL;
}

int main(int argc, char **argv)
{
    int status = 0;
    struct error *error = dispatch(argc, argv, &status);
    if (!error && (fflush(stdout) != 0 || ferror(stdout) || !file_check_written(STDOUT_FILENO)))
        error = error_errno("cannot write the output");
    if (!error)
        return status;
    error_report(error);
    return EXIT_MISUSE;
}
