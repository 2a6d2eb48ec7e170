#include "sampler/info/redact.h"

#include <ctype.h>
#include <strings.h>

#include "proc/base/buffer.h"
#include "proc/base/text.h"
#include "sampler/info/secret_signs.h"

/* A shorter value would also match ordinary text. */
enum { SHORTEST_LEARNED = 6 };

#define SPACES " \t\n"
#define SCRIPT_WORD_ENDS SPACES "&;|\"'"

struct redaction {
    struct buffer out;
    text_array *learned; /* or NULL */
    /* The text so far ends with an option whose value is the next word. */
    enum { NOTHING, SECRET, CREDENTIALS } expected;
    bool in_script; /* this word follows an option such as -c */
    bool is_rsync;  /* whose -u is followed by HOST:PATH */
    bool in_url;
    const struct password_option *program; /* of the command that is being read, or NULL */
};

static bool is_name_character(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '-' || c == '.';
}

static void hide(struct redaction *redaction, const char *value, size_t length)
{
    if (redaction->learned && length >= SHORTEST_LEARNED)
        *array_push(redaction->learned) = text_slice(value, length);
    buffer_add_text(&redaction->out, length ? REDACTED : "");
}

/* Hides the value that starts at `text`, and returns what follows it. */
static const char *hide_value(struct redaction *redaction, const char *text,
                              const char *terminators)
{
    char quote[2] = {(char)(*text == '"' || *text == '\'' ? *text : 0)};
    buffer_add_text(&redaction->out, quote);
    text += strlen(quote);
    size_t length = strcspn(text, *quote ? quote : terminators);
    hide(redaction, text, length);
    return text + length;
}

/* user:password, or a token alone. `end` is just past it. */
static void hide_credentials(struct redaction *redaction, const char *text, const char *end,
                             bool user_alone_is_secret)
{
    const char *colon = memchr(text, ':', (size_t)(end - text));
    const char *secret = user_alone_is_secret ? text : end;
    if (colon)
        secret = colon + 1;
    buffer_append(&redaction->out, text, (size_t)(secret - text));
    hide(redaction, secret, (size_t)(end - secret));
}

/* `text` follows "SCHEME://". */
static const char *hide_in_url(struct redaction *redaction, const char *scheme, const char *text)
{
    const char *at = memrchr(text, '@', strcspn(text, "/" SPACES));
    if (!at)
        return text;
    hide_credentials(redaction, text, at, strncasecmp(scheme, "http", 4) == 0);
    return at;
}

static const char *hide_expected(struct redaction *redaction, const char *text,
                                 const char *terminators)
{
    bool credentials = redaction->expected == CREDENTIALS;
    redaction->expected = NOTHING;
    if (text_after(text, "--") || (credentials && redaction->is_rsync))
        return text;
    if (!credentials)
        return hide_value(redaction, text, terminators);
    const char *end = text + strcspn(text, SPACES);
    hide_credentials(redaction, text, end, false);
    return end;
}

/* Hides what may well be no secret, and so must not be looked for elsewhere. */
static const char *hide_unsure(struct redaction *redaction, const char *value, size_t length)
{
    buffer_add_text(&redaction->out, length ? REDACTED : "");
    return value + length;
}

/* For NAME=VALUE in a URL. Returns what follows the value if it was hidden, otherwise NULL. */
static const char *take_query_secret(struct redaction *redaction, const char *name, const char *end)
{
    if (*end != '=')
        return NULL;
    const char *value = end + 1;
    size_t length = strcspn(value, SCRIPT_WORD_ENDS "#");
    if (!secret_in_query(name, value, length))
        return NULL;
    buffer_format(&redaction->out, "%s=", name);
    return hide_unsure(redaction, value, length);
}

/* For -pVALUE and its like. Returns what follows if the option was one, otherwise NULL. */
static const char *take_password_option(struct redaction *redaction, const char *text,
                                        bool is_whole_argument)
{
    const struct password_option *program = redaction->program;
    char letter = (char)(program ? program->letter : 'p');
    if (!letter || text[0] != '-' || text[1] != letter)
        return NULL;
    const char *value = text + 2, *terminators = is_whole_argument ? "" : SCRIPT_WORD_ENDS;
    size_t length = strcspn(value, terminators);
    if (!program && !secret_looks_like_password(value, length))
        return NULL;
    buffer_append(&redaction->out, text, 2);
    if (!program)
        return hide_unsure(redaction, value, length);
    /* The rest may be another command, as after sshpass. */
    redaction->program = NULL;
    if (*value && !strchr(SPACES, *value))
        return hide_value(redaction, value, terminators);
    redaction->expected = program->separate ? SECRET : NOTHING;
    return value;
}

/* Secrets whose name does not say so. Returns what follows one that starts at `text`, or NULL. */
static const char *take_unnamed(struct redaction *redaction, const char *name, const char *text,
                                bool starts_word)
{
    const char *end = text + strlen(name);
    if (secret_by_prefix(name)) {
        hide(redaction, text, strlen(name));
        return end;
    }
    if (redaction->in_url)
        return take_query_secret(redaction, name, end);
    if (secret_option_of(name))
        redaction->program = secret_option_of(name);
    return take_password_option(redaction, text, starts_word && !redaction->in_script);
}

/* Copies the name at `text` and deals with whatever it introduces. */
static const char *take_name(struct redaction *redaction, const char *text, bool starts_word)
{
    const char *end = text;
    while (is_name_character(*end))
        end++;
    size_t length = (size_t)(end - text);
    AUTO_FREE char *name = text_slice(text, length);
    bool is_url = text_after(end, "://"),
         secret = !is_url && !text_after(text, "--no-") && secret_by_name(text, length);
    const char *rest = secret ? NULL : take_unnamed(redaction, name, text, starts_word);
    if (rest)
        return rest;
    redaction->in_url |= is_url;
    redaction->is_rsync =
        text_equal(name, "rsync") || (redaction->is_rsync && !text_equal(name, "curl"));
    /* NAME=, NAME: or, in JSON, NAME": */
    const char *after_colon = text_after(end, *end == '"' ? "\":" : ":");
    bool assigns = secret && (*end == '=' || after_colon);
    if (is_url)
        end += strlen("://");
    else if (assigns)
        end = after_colon ? after_colon + strspn(after_colon, " ") : end + 1;
    buffer_append(&redaction->out, text, (size_t)(end - text));
    if (is_url)
        return hide_in_url(redaction, text, end);
    /* A whole argument KEY=VALUE, or a header, may have spaces in its value. */
    if (assigns && starts_word && (*text == '-' || text[length] == ':' || !redaction->in_script))
        return hide_value(redaction, end, "");
    if (assigns)
        return hide_value(redaction, end, text[length] == ':' ? "\"'\n" : SPACES "&;\"'");
    if (*end && !strchr(SPACES, *end))
        return end;
    if ((secret && *text == '-') || strcasecmp(name, "bearer") == 0)
        redaction->expected = SECRET;
    else
        redaction->expected = text_in_list(name, "-u --user") ? CREDENTIALS : NOTHING;
    return end;
}

static void take_separator(struct redaction *redaction, char separator)
{
    buffer_add_char(&redaction->out, separator);
    if (strchr(SPACES, separator))
        redaction->in_url = false;
    if (!redaction->in_url && strchr(";|&\n", separator))
        redaction->program = NULL;
}

static void scan(struct redaction *redaction, const char *word)
{
    const char *text = redaction->expected ? hide_expected(redaction, word, "") : word;
    while (*text) {
        if (redaction->expected && !strchr(SPACES, *text))
            text = hide_expected(redaction, text, SPACES "&;\"'");
        else if (is_name_character(*text))
            text = take_name(redaction, text, text == word);
        else
            take_separator(redaction, *text++);
    }
    redaction->in_url = false;
    redaction->in_script = *word == '-' && word[1] != '-' && text_ends_with(word, "c");
}

/* Takes the redaction's output, with the known values removed too. */
static char *finish_word(const struct secrets *secrets, struct redaction *redaction)
{
    char *word = buffer_take(&redaction->out);
    array_each (value, &secrets->values) {
        if (!strstr(word, *value))
            continue;
        const char *rest = word;
        for (const char *found; (found = strstr(rest, *value)); rest = found + strlen(*value))
            buffer_format(&redaction->out, "%.*s" REDACTED, (int)(found - rest), rest);
        buffer_add_text(&redaction->out, rest);
        free(word);
        word = buffer_take(&redaction->out);
    }
    return word;
}

void redact_words(const struct secrets *secrets, text_array *words)
{
    struct redaction redaction = {0};
    array_each (word, words) {
        scan(&redaction, *word);
        free(*word);
        *word = finish_word(secrets, &redaction);
    }
}

char *redact_text(const struct secrets *secrets, const char *text)
{
    struct redaction redaction = {0};
    scan(&redaction, text);
    return finish_word(secrets, &redaction);
}

void secrets_init(struct secrets *secrets, char *const *environment, char *const *command)
{
    *secrets = (struct secrets){0};
    struct redaction redaction = {.learned = &secrets->values};
    for (; *environment; environment++) {
        const char *equals = strchr(*environment, '='), *url = strstr(*environment, "://");
        /* A path, as in XAUTHORITY or SSH_ASKPASS, only says where a secret is. */
        if (equals && equals[1] != '/' &&
            secret_by_name(*environment, (size_t)(equals - *environment)))
            hide(&redaction, equals + 1, strlen(equals + 1));
        else if (url)
            hide_in_url(&redaction, "", url + 3);
    }
    for (; command && *command; command++)
        scan(&redaction, *command);
    buffer_deinit(&redaction.out);
}

void secrets_deinit(struct secrets *secrets)
{
    text_array_free(&secrets->values);
}
