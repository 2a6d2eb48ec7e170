#include "writer/parse/role.h"

#include <ctype.h>

#include "proc/base/text.h"

enum { ROLE_LIMIT = 80, SUBCOMMAND_LIMIT = 24 };

#define DIGITS "0123456789"
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"

struct interpreter {
    const char *names;
    const char *inline_letters; /* options after which the program itself follows */
    const char *valued_options; /* options whose value is the next word */
    const char *inline_options; /* long ones that stand for the first of those letters */
};

static const struct interpreter interpreters[] = {
    {"python pypy", "cm", "-W -X --check-hash-based-pycs", ""},
    {"sh bash dash zsh ksh csh tcsh", "cs", "-o +o -O --rcfile --init-file", ""},
    {"perl ruby", "eE", "-I", ""},
    {"node nodejs", "ep", "-r --require", "--eval --print"},
    {"Rscript julia lua", "eE", "-t -p", "--eval --print"},
    {"java", "", "-cp -classpath --module-path", ""},
};

/* Their first operand is data, though it may look like a subcommand. */
static const char without_subcommands[] =
    "awk basename cat chmod cp cut date dirname echo egrep env expr find flock gawk grep gzip head "
    "hostname id "
    "kill ln ls mkdir mpiexec mpirun mv nice nohup printf ps readlink rm rsync scp sed seq setsid "
    "sort srun ssh "
    "stat sudo tail tar tee test time timeout touch tr wc which xargs yes";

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
    const char *word = next < words->count ? words->items[next] : "";
    size_t length = strlen(word);
    bool is_subcommand = length > 1 && length <= SUBCOMMAND_LIMIT &&
                         islower((unsigned char)*word) && strspn(word, LOWER_CASE "-_") == length &&
                         !text_in_list(program, without_subcommands);
    return is_subcommand ? text_format("%s %s", program, word) : text_copy(program);
}

static char *inline_role(const char *name, const char *letter, const text_array *words, size_t next)
{
    /* As in -mpytest, or else in the next word. */
    const char *program = letter + 1;
    if (!*program && next < words->count)
        program = words->items[next++];
    if (*letter == 'm') {
        AUTO_FREE char *module = text_format("%s -m %s", name, program);
        return text_equal(program, "pytest") ? text_copy(module)
                                             : with_subcommand(module, words, next);
    }
    if (text_after(program, "from multiprocessing."))
        return text_format("%s multiprocessing%s", name,
                           strstr(program, "_tracker") ? " tracker" : "");
    return text_format("%s -%c", name, *letter);
}

static char *interpreted_role(const struct interpreter *interpreter, const char *name,
                              const text_array *words)
{
    for (size_t i = 1; i < words->count; i++) {
        const char *word = words->items[i];
        const char *letter = *word == '-' && word[1] && !strchr("-WXM", word[1])
                                 ? strpbrk(word, interpreter->inline_letters)
                                 : NULL;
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

char *role_of(const text_array *words, const char *fallback)
{
    if (!words->count || !*words->items[0])
        return text_copy(fallback);
    /* A login shell's name starts with a dash. A process that set its own title has one word. */
    const char *first = words->items[0];
    if (*first == '-')
        first++;
    const char *program =
        !strchr(first, ' ') || strchr("/.", *first) ? text_basename(first) : first;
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
