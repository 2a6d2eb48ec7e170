#include "writer/parse/role.h"

#include <ctype.h>

#include "proc/base/buffer.h"
#include "proc/base/text.h"

enum { ROLE_LIMIT = 80, SUBCOMMAND_LIMIT = 24, TITLE_WORDS = 3 };

#define DIGITS "0123456789"
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define TITLE_CHARACTERS LOWER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ_-.:"

struct interpreter {
    const char *names;
    const char *inline_letters; /* options after which the program itself follows */
    const char *valued_options; /* options whose value is the next word */
    const char *inline_options; /* long ones that stand for the first of those letters */
};

static const struct interpreter interpreters[] = {
    {"python pypy", "cm", "-W -X --check-hash-based-pycs", ""},
    {"sh bash dash zsh ksh csh tcsh", "cs", "-o +o -O --rcfile --init-file", ""},
    {"perl ruby", "eE", "-I -r", ""},
    {"node nodejs", "ep", "-r --require", "--eval --print"},
    {"Rscript julia lua", "eE", "-t -p", "--eval --print"},
    {"java", "",
     "-cp -classpath --class-path -p --module-path --add-modules --add-opens --add-exports "
     "--add-reads --patch-module",
     ""},
};

/* Their first operand is data, though it may look like a subcommand. */
static const char without_subcommands[] =
    "awk basename bwrap cat chmod chrt cp cut date dirname dumb-init echo egrep env expr find "
    "flock gawk grep gzip head hostname id ionice kill ln ls mkdir mpiexec mpirun mv nice nohup "
    "numactl printf ps readlink rm rsync scp sed seq setsid sort srun ssh ssh-agent stat strace "
    "sudo tail tar taskset tee test time timeout tini touch tr unshare valgrind watch wc which "
    "xargs yes";

/* Those that git takes before its subcommand, each with a value. */
static const char git_options[] = "-C -c --git-dir --work-tree --shallow-file";

/* python3.11 and python3.13t are both "python". */
static const struct interpreter *find_interpreter(const char *program, char **name)
{
    size_t stem = strcspn(program, DIGITS);
    const char *rest = program + stem + strspn(program + stem, DIGITS ".");
    *name = text_slice(program, stem);
    for (size_t i = 0; strlen(rest) <= 1 && i < COUNT_OF(interpreters); i++)
        if (text_in_list(*name, interpreters[i].names))
            return &interpreters[i];
    return NULL;
}

static char *with_subcommand(const char *program, const text_array *words, size_t next)
{
    while (text_equal(program, "git") && next < words->count && *words->items[next] == '-')
        next += text_in_list(words->items[next], git_options) ? 2 : 1;
    const char *word = next < words->count ? words->items[next] : "";
    size_t length = strlen(word);
    bool is_subcommand = length > 1 && length <= SUBCOMMAND_LIMIT &&
                         islower((unsigned char)*word) && strspn(word, LOWER_CASE "-_") == length &&
                         !text_in_list(program, without_subcommands);
    return is_subcommand ? text_format("%s %s", program, word) : text_copy(program);
}

#define FORK_SERVER "python multiprocessing server"
#define POOL_WORKER "python multiprocessing"

/* What Python's pools start with -c or -m, by a module that the program names. */
static const struct {
    const char *module, *role;
    bool ends_with_job;
} python_helpers[] = {
    {"multiprocessing.resource_tracker", "python multiprocessing tracker", true},
    {"multiprocessing.semaphore_tracker", "python multiprocessing tracker", true},
    {"multiprocessing.forkserver", FORK_SERVER, true},
    {"multiprocessing.spawn", POOL_WORKER},
    {"loky.backend.resource_tracker", "python loky tracker", true},
    {"loky.backend.popen_loky_posix", "python loky"},
};

/* They are "from MODULE import main; ...", perhaps after "import sys; ", or just MODULE. */
static const char *python_helper_role(const char *program)
{
    const char *prefixes[] = {"import sys; ", "from ", "joblib.externals."};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_after(program, prefixes[i]))
            program += strlen(prefixes[i]);
    for (size_t i = 0; i < COUNT_OF(python_helpers); i++)
        if (text_after(program, python_helpers[i].module))
            return python_helpers[i].role;
    return NULL;
}

bool role_ends_with_job(const char *role)
{
    for (size_t i = 0; i < COUNT_OF(python_helpers); i++)
        if (text_equal(role, python_helpers[i].role))
            return python_helpers[i].ends_with_job;
    return false;
}

void role_make_fork(char **role)
{
    if (text_equal(*role, FORK_SERVER))
        text_replace(role, POOL_WORKER);
}

static char *inline_role(const char *name, const char *letter, const text_array *words, size_t next)
{
    /* As in -mpytest, or else in the next word. */
    const char *program = letter + 1;
    if (!*program && next < words->count)
        program = words->items[next++];
    const char *helper = python_helper_role(program);
    if (helper)
        return text_copy(helper);
    if (*letter == 'm') {
        AUTO_FREE char *module = text_format("%s -m %s", name, program);
        return text_equal(program, "pytest") ? text_copy(module)
                                             : with_subcommand(module, words, next);
    }
    return text_format("%s -%c", name, *letter);
}

static char *interpreted_role(const struct interpreter *interpreter, const char *name,
                              const text_array *words)
{
    for (size_t i = 1; i < words->count; i++) {
        const char *word = words->items[i];
        /* The rest of the word may be a value, as in -I/home/me or -Mstrict. */
        bool holds_letters =
            *word == '-' && word[1] && !strchr("-M", word[1]) &&
            !text_in_list((char[]){'-', word[1], '\0'}, interpreter->valued_options);
        const char *letter = holds_letters ? strpbrk(word, interpreter->inline_letters) : NULL;
        /* Letters may come together, as in -euo pipefail. */
        bool valued =
            text_in_list(word, interpreter->valued_options) ||
            (*word == '-' && word[1] && word[1] != '-' && !letter && text_ends_with(word, "o") &&
             text_in_list("-o", interpreter->valued_options));
        if (valued) {
            i++;
        } else if (text_in_list(word, "- /dev/stdin")) {
            break;
        } else if (*word != '-') {
            return with_subcommand(text_basename(word), words, i + 1);
        } else if (letter) {
            return inline_role(name, letter, words, i + 1);
        } else if (text_in_list(word, interpreter->inline_options)) {
            return text_format("%s -%c", name, *interpreter->inline_letters);
        }
    }
    return text_copy(name);
}

/* How much of the start of a title's word names a kind of work. Digits tell of one instance or
 * moment, unless a letter follows them in the first word, as in "h5serve" or "3dmodel". */
static size_t steady_length(const char *word, bool is_first)
{
    size_t length = strspn(word, TITLE_CHARACTERS);
    if (is_first && islower((unsigned char)word[length + strspn(word + length, DIGITS)]) &&
        strspn(word + length, DIGITS) == 1)
        length += 1 + strspn(word + length + 1, TITLE_CHARACTERS);
    return length;
}

char *role_of_title(const char *title, const char *fallback)
{
    text_array words = {0};
    text_split(title, ' ', &words);
    struct buffer role = {0};
    for (size_t i = 0; i < words.count && i < TITLE_WORDS; i++) {
        const char *word = i ? words.items[i] : text_basename(words.items[i]);
        size_t length = steady_length(word, i == 0);
        bool is_whole = !word[length], is_numbered = !word[length + strspn(word + length, DIGITS)];
        if (!length || (i && (*word == '-' || !is_numbered)))
            break;
        buffer_format(&role, "%s%.*s", i ? " " : "", (int)length, word);
        if (!is_whole)
            break;
    }
    text_array_free(&words);
    size_t length = role.length < ROLE_LIMIT ? role.length : ROLE_LIMIT;
    while (length && !isalnum((unsigned char)role.data[length - 1]))
        length--;
    char *text = length ? text_slice(role.data, length) : text_copy(fallback);
    buffer_deinit(&role);
    return text;
}

char *role_of(const text_array *words, const char *fallback)
{
    if (!words->count || !*words->items[0])
        return text_copy(fallback);
    /* A login shell's name starts with a dash. A process that set its own title has one word. */
    const char *first = words->items[0];
    if (*first == '-')
        first++;
    if (strchr(first, ' ') && (!strchr("/.", *first) || strstr(first, " --")))
        return role_of_title(first, fallback);
    const char *program = text_basename(first);
    AUTO_FREE char *name = NULL;
    const struct interpreter *interpreter = find_interpreter(program, &name);
    char *role = interpreter ? interpreted_role(interpreter, name, words)
                             : with_subcommand(program, words, 1);
    if (strlen(role) > ROLE_LIMIT)
        role[ROLE_LIMIT] = '\0';
    if (!*role)
        text_replace(&role, fallback);
    return role;
}

/* How many words come before the command that a wrapper such as `nice -n 5` runs; or 0. */
static size_t wrapper_length(char *const *words, size_t count)
{
    static const struct {
        const char *names, *valued_options;
        size_t operands;
    } wrappers[] = {
        {"env", "-u --unset -C --chdir"},
        {"nice ionice", "-n --adjustment -c --class --classdata"},
        {"nohup setsid", ""},
        {"stdbuf", "-i -o -e"},
        {"numactl",
         "-i -m -p -N -C --interleave --membind --preferred --cpunodebind --physcpubind"},
        {"timeout", "-s --signal -k --kill-after", 1},
        {"taskset", "", 1},
    };
    for (size_t i = 0; count && i < COUNT_OF(wrappers); i++) {
        if (!text_in_list(text_basename(words[0]), wrappers[i].names))
            continue;
        size_t next = 1;
        while (next < count && (*words[next] == '-' || strchr(words[next], '=')))
            next += text_in_list(words[next], wrappers[i].valued_options) ? 2 : 1;
        return next + wrappers[i].operands < count ? next + wrappers[i].operands : 0;
    }
    return 0;
}

char *role_of_command(const text_array *words, const char *fallback)
{
    text_array rest = *words;
    for (size_t length; (length = wrapper_length(rest.items, rest.count));)
        rest = (text_array){rest.items + length, rest.count - length};
    return role_of(&rest, fallback);
}
