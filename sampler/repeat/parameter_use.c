#include "sampler/repeat/parameter_use.h"

#include <ctype.h>
#include <sys/stat.h>

#include "proc/base/file.h"
#include "proc/base/text.h"

enum { SCRIPT_LIMIT_BYTES = 1 << 20 };

static bool is_name_character(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* As a shell or make would, or in quotes, as in getenv("KEY"). */
static bool reads_variable(const char *text, const char *key)
{
    static const char *const openings[] = {"$", "${", "$(", "$((", "\"", "'"};
    for (size_t i = 0; i < COUNT_OF(openings); i++) {
        AUTO_FREE char *mention = text_format("%s%s", openings[i], key);
        for (const char *at = strstr(text, mention); at; at = strstr(at + 1, mention)) {
            char next = at[strlen(mention)];
            if (*mention == '$' ? !is_name_character(next) : next == *mention)
                return true;
        }
    }
    return false;
}

static bool script_reads_variable(const char *path, const char *key)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    AUTO_BUFFER struct buffer script = {0};
    AUTO_ERROR struct error *error = file_read(path, SCRIPT_LIMIT_BYTES, &script);
    return !error && reads_variable(buffer_text(&script), key);
}

static bool hook_reads_variable(const char *hook, const char *key)
{
    if (!hook)
        return false;
    AUTO_FREE char *words = text_copy(hook);
    char *rest = words;
    for (char *word; (word = strsep(&rest, " \t\n;&|()<>\"'"));)
        if (script_reads_variable(word, key))
            return true;
    return reads_variable(hook, key);
}

static bool has_placeholder(const char *text, const char *key)
{
    AUTO_FREE char *setting = text_format("%s=", key);
    AUTO_FREE char *filled = combinations_fill(&(text_array){&setting, 1}, text);
    return !text_equal(filled, text);
}

/* One that reads the variable too may want the braces, as in sed "s/{n}/$n/". */
static struct error *check_hook(const char *option, const char *hook, const char *key,
                                struct cautions *cautions)
{
    if (!hook || !has_placeholder(hook, key))
        return NULL;
    AUTO_FREE char *message = text_format(
        "--%s: {%s} is not replaced in a hook; write $%s, with the hook in single quotes", option,
        key, key);
    if (!hook_reads_variable(hook, key))
        return error_format("%s", message);
    cautions_add(cautions, "unexpanded-braces", "%s", message);
    return NULL;
}

/* One value may be just a label, unless its name is in capitals, as a variable's is. */
static bool is_label(const struct parameter *parameter)
{
    return parameter->values.count == 1 && strpbrk(parameter->key, "abcdefghijklmnopqrstuvwxyz");
}

static void check_is_used(const struct parameter *parameter, const struct options *options,
                          struct cautions *cautions)
{
    const char *key = parameter->key;
    bool wants_variable = false;
    for (char **word = options->command; *word; word++) {
        if (has_placeholder(*word, key))
            return;
        if (strchr(*word, '$') && reads_variable(*word, key))
            wants_variable = true;
    }
    if (hook_reads_variable(options->setup, key) || hook_reads_variable(options->prepare, key))
        return;
    if (wants_variable || !is_label(parameter))
        cautions_add(cautions, "unused-parameter",
                     "--param %s changes nothing: the command has no {%s}%s. To set it as a "
                     "variable, run: env %s={%s} COMMAND",
                     key, key,
                     options->setup || options->prepare ? ", and no hook is seen to read it" : "",
                     key, key);
}

static size_t count_of(const char *text, const char *characters)
{
    size_t count = 0;
    for (; *text; text++)
        if (strchr(characters, *text))
            count++;
    return count;
}

/* Such as (1 and 2), or -Wl and -rpath. */
static bool look_like_halves(const char *first, const char *second)
{
    return count_of(first, "([{") > count_of(first, ")]}") || count_of(first, "\"") % 2 ||
           count_of(first, "'") % 2 || (text_ends_with(first, "-Wl") && *second == '-');
}

static void check_values_are_whole(const struct parameter *parameter, struct cautions *cautions)
{
    for (size_t i = 1; i < parameter->values.count; i++) {
        if (!look_like_halves(parameter->values.items[i - 1], parameter->values.items[i]))
            continue;
        cautions_add(cautions, "split-value",
                     "--param %s: values %zu and %zu look like parts of one. Write a comma within "
                     "a value as \\, with the option in quotes",
                     parameter->key, i, i + 1);
        return;
    }
}

struct error *parameter_use_check(const struct parameter *parameter, const struct options *options,
                                  struct cautions *cautions)
{
    TRY(check_hook("setup", options->setup, parameter->key, cautions));
    TRY(check_hook("prepare", options->prepare, parameter->key, cautions));
    check_is_used(parameter, options, cautions);
    check_values_are_whole(parameter, cautions);
    return NULL;
}
